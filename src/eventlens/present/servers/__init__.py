"""A store's copy in MongoDB and OpenSearch. All but `access` needs the `server` extra."""
