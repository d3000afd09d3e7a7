"""The parts of the organiser's desk. Their templates are in `templates/desk/`."""
