"""The marking app: `blueprint` has its pages, and `app` serves them for one results folder."""
