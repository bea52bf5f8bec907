"""Each screen: what it asks the REST API, and the template that shows that."""
