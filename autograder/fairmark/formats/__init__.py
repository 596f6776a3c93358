"""The formats of other tools: learning management systems and other graders."""
