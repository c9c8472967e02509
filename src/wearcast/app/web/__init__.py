"""The local web page: uploads in, reports out."""
