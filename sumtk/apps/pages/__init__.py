"""The templates, styles and scripts of the HTML pages."""
