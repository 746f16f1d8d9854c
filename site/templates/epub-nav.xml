{% extends "epub-frame.xml" %}
{% block body %}
<nav epub:type="toc">
<h1>Contents</h1>
<ol>
{% for part in parts %}
<li><span>{{ part.label + ": " if part.label }}{{ part.title }}</span>
<ol>
{% for each in part.pages %}
<li><a href="@/{{ each.url }}">{{ "%d. " % each.number if each.number }}{{ each.title }}</a>
{% if each.headings %}
<ol hidden="">
{% for heading in each.headings %}
<li><a href="@/{{ each.url }}#{{ heading.anchor }}">{{ "Step %d: " % heading.step if heading.step }}{{ heading.text }}</a></li>
{% endfor %}
</ol>
{% endif %}
</li>
{% endfor %}
</ol>
</li>
{% endfor %}
</ol>
</nav>
{% endblock %}
