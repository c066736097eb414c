"""One self-contained HTML page about a folder's findings.

The modules here compute rows and coordinates. All markup is in the templates, which escape it.
"""
