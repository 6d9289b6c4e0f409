"""What users touch: the commands, the Python functions, the server and the reports."""
