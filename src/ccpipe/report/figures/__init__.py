"""The figures of a report. Each is drawn at the width that it will be printed at."""
