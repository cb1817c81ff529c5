<?xml version="1.0" encoding="UTF-8"?>
<config>
{%- for object in objects %}
 <object id="{{ loop.index + 1 }}" instances_count="1">
  <metadata type="object" key="name" value="{{ object.name }}"/>
{%- for volume in object.volumes %}
  <volume firstid="{{ volume.first }}" lastid="{{ volume.last }}">
   <metadata type="volume" key="name" value="{{ volume.name }}"/>
   <metadata type="volume" key="volume_type" value="ModelPart"/>
   <metadata type="volume" key="extruder" value="{{ volume.extruder }}"/>
  </volume>
{%- endfor %}
 </object>
{%- endfor %}
</config>
