"""The words of a project, and which channels they name. The grammar and the live channels share them."""
