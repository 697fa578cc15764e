"""Calls to a language model: counted, bounded in time, and failing with a message that names the cause."""
