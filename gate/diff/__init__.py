"""Old replies beside new ones: which to show, and whether an answer changed in substance."""
