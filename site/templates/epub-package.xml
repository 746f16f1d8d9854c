<?xml version="1.0" encoding="utf-8"?>
<package xmlns="http://www.idpf.org/2007/opf" version="3.0" unique-identifier="book" xml:lang="en">
<metadata xmlns:dc="http://purl.org/dc/elements/1.1/">
<dc:identifier id="book">urn:uuid:{{ identifier }}</dc:identifier>
<dc:title>{{ front.title }}</dc:title>
<dc:creator>The vksteps authors</dc:creator>
<dc:language>en</dc:language>
<meta property="dcterms:modified">{{ modified }}</meta>
</metadata>
<manifest>
{% for name, type in types.items() %}
<item id="{{ name | replace('/', '-') }}" href="{{ name }}" media-type="{{ type }}"{% if name == "nav.xhtml" %} properties="nav"{% endif %}/>
{% endfor %}
</manifest>
<spine>
<itemref idref="title.xhtml"/>
<itemref idref="nav.xhtml"/>
{% for each in pages %}
<itemref idref="{{ each.key }}.xhtml"/>
{% endfor %}
</spine>
</package>
