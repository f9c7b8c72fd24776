"""The web app: a JSON API over a store, and the pages in `static` that use it."""
