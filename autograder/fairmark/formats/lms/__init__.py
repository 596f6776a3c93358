"""The files that learning management systems import."""
