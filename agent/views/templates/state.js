follow({
  running: {{ (record.stopped is none)|tojson }},
  revisions: {
    "run": {{ record.time.timestamp() }},
{% for track in tracks %}
{% set last = rounds[track.name][-1:]|first|default(none) %}
    "track {{ track.name|slug }}": {{ last.number + last.entries|length / 10000 if last else 0 }},
{% endfor %}
  },
});
