"""The search service and its page. It needs neither Ray, torch nor MLflow."""
