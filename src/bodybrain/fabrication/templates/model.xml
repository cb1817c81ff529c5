<?xml version="1.0" encoding="UTF-8"?>
<model unit="millimeter" xml:lang="en-US" xmlns="http://schemas.microsoft.com/3dmanufacturing/core/2015/02">
 <resources>
  <basematerials id="1">{% for name, colour in colours %}<base name="{{ name }}" displaycolor="{{ colour }}"/>{% endfor %}</basematerials>
{%- for object in objects %}
  <object id="{{ loop.index + 1 }}" name="{{ object.name }}" type="model" pid="1" pindex="0">
   <mesh>
    <vertices>{{ "\n".join(object.points) | safe }}</vertices>
    <triangles>{{ "\n".join(object.triangles) | safe }}</triangles>
   </mesh>
  </object>
{%- endfor %}
 </resources>
 <build>{% for object in objects %}<item objectid="{{ loop.index + 1 }}"/>{% endfor %}</build>
</model>
