<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE html>
<html xmlns="http://www.w3.org/1999/xhtml" xmlns:epub="http://www.idpf.org/2007/ops" lang="en" xml:lang="en">
<head>
<title>{{ (page if page is defined else front).title }}</title>
<link rel="stylesheet" href="book.css"/>
</head>
<body>
{% block body %}{% endblock %}
</body>
</html>
