"""Render runs as terminal text, spreadsheets and HTML. Each job supplies the content."""
