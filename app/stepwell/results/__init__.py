"""One typed result, and its forms: text, a view for people, HTML and downloads."""
