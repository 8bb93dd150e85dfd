"""Templates that use every part of the language."""

EXPRESSIONS = r"""
1 + 2 * 3 - 4, 7 // 2, -7 // 2, -7 % 3, 7 % -3, 7 / 2, 2 ** 10, 2 ** -1, 2 ** 3 ** 2, -2 ** 2
1.0, 1e15, 1e16, 1.5e-5, 0.0001, 0.1 + 0.2, -0.0, 1_000, 7.5 // 2, -7.5 % 2, true + 1, - -1
1 < 2 < 3, 3 > 2 > 2, 1 == 1.0, 'a' <= 'b', [1, 2] < [1, 3], (1,) == [1], {'a': 1} == {'a': 1}
0 or 'x', 1 and [], not 1 == 2, not none, 'a' if 0 else 'b' if 0 else 'c', ('a' if 0) is defined
'ö' in s, 4 not in n, 'city' in d, 'x' in nothing, '' in '', 1 ~ 2 ~ none ~ nothing ~ [nothing]
'ab' * 2, 2 * [1], 'a' * -1, n + [4], (1, 2) + (3,), '%s is %d%%' % ('a', 1), '%s' | format(n)
'a\n\t\\\'\x41\u00e9\U0001F600\101\q' "b", "it's", '"', '\'"', '}}', {'a': {'b': ()}}
texts, d, none, true, False, tools, documents
s[2], s[-2], s[2:5], s[::-1], s[-3:], s[5:2], s[:99], s[1::3], s[99] is defined, s | length
n[-1], n[1:], n[:-1], n[::-1], n[-9:9], n[2:0:-1], n[::9], n.0, [[1, 2]].0.1, n[3] is defined
d.city, d['days'][1], d.absent is defined, d.unit is none, none.a is defined, d[1] is defined
d['items'] is defined, {'items': 1}['items'], {'items': 1}.items is callable, s.absent is defined
d.get('x'), d.get('x', 1), d.get('unit', 1), d.keys() | list, d.values() | list, d.items() | list
s.strip(), s.lstrip(), s.rstrip(), s.strip(' H😀\u3000'), '\x1c a\x85'.strip(), s | trim, 1 | trim
s.split(), s.split(','), s.split(None, 1), 'a,,b,'.split(','), 'a,b,c'.split(',', maxsplit=1)
'a, b, c'.rsplit(', ', 1), ' a b c '.rsplit(None, 1), 'a\r\nb\n\nc\x0b'.splitlines(), ''.split()
s.upper(), s.lower(), "it's a-b c".title(), "it's a-b (c" | title, 'éA b' | capitalize
s.startswith(' H'), s.endswith(('x', '\u3000')), s.removeprefix(' H'), s.removesuffix('x')
s.find('w'), s.find('?'), s.rfind('l'), s.count('l'), n.index(2), n.count(1), '-'.join('ab')
s.replace('l', 'LL'), s.replace('l', '', 1), 'aé'.replace('', '-'), 11 | replace(1, 2)
'{} {{{}}}'.format(1, 'a'), '{1}{0}{x}'.format(1, 2, x=n)
d | tojson, texts | tojson, texts | tojson(ensure_ascii=true), '\b\f<&>' | tojson, (1,) | tojson
d | tojson(indent=2), [[], {}] | tojson(indent='\t'), n | tojson(indent=0), {1: 2.0} | tojson
d | tojson(separators=(',', ':'), sort_keys=true)
n | first, n | last, n | min, n | max, n | sum, n | sort, n | sort(reverse=true), [] | first
['b', 'A', 'a'] | sort, ['b', 'A', 'a'] | unique | list, n | reverse | list, s | reverse
d | dictsort, {'a': 2, 'b': 1} | dictsort(by='value'), d | items | list, d | list, d | count
messages | selectattr('role', 'equalto', 'user') | map(attribute='content') | join('|')
messages | rejectattr('role', 'in', ['user', 'tool']) | list | length, n | select('odd') | list
messages | selectattr('tool_calls') | map(attribute='tool_calls.0.id') | list, n | reject | list
messages | map(attribute='x', default=0) | list, n | map('string') | map('replace', 1, 9) | list
messages | join(',', attribute='role'), 1 if [] | select else 0, n | select('>', 1) | list
nothing | default('a'), none | default('a'), '' | d('a', true), nothing | length, nothing | list
'12' | int, ' 1.9 ' | int, 'x' | int(7), -1.9 | int, '1.5' | float, none | int, -3 | abs
2.5 | round, 2.675 | round(2), 3 | round, '<a b="c">&\'' | e | string | length, s | safe | length
'a\n\nb\n' | indent, 'a\n\nb' | indent(2, true), 'a\n\nb' | indent('>', blank=true)
s is string, s is iterable, s is sequence, d is mapping, d is sequence, n is not mapping
true is number, true is integer, 1 is true, 1.0 is float, false is boolean, none is iterable
nothing is iterable, nothing is undefined, nothing is none, 6 is divisibleby 3, 2 is even
1 is in n, 1 is eq(1), 1 is ne 2, false is sameas false, 0 is sameas false, 2 is ge 2
range(3) | list, range(1, 9, 3) | list, range(3, 0, -1) | list, dict(a=1), dict(d, city=2)
strftime_now('%Y') | length, strftime_now is defined, namespace({'a': 1}, b=2).a
""".strip().splitlines()

STATEMENTS = [
    "{% for x in n %}{{ loop.index, loop.index0, loop.revindex, loop.revindex0, loop.first,"
    " loop.last, loop.length, loop.previtem, loop.nextitem, loop.cycle(1, 2) }}{% endfor %}",
    "{% for x in n if x > 1 %}{{ x }}/{{ loop.length }} {% else %}none{% endfor %}",
    "{% for x in nothing %}{% else %}none{% endfor %}{% for c in s %}{{ c }}.{% endfor %}",
    "{% for a, (b, c) in [(1, 'xy')] %}{{ c, b, a }}{% endfor %}{% set p, q = 1, 2 %}{{ q }}",
    "{% for x in n %}{% for y in n %}{% if y == 1 %}{% continue %}{% elif y == x %}{% break %}"
    "{% endif %}{{ y }}{% endfor %}{{ loop.index }};{% endfor %}",
    "{% set a = 1 %}{% for x in n %}{{ a }}{% set a = x %}{{ a }}{% endfor %}{{ a }}{{ x }}",
    "{% if true %}{% set a = 1 %}{% endif %}{{ a }}{% with a = 2, b = a %}{{ a, b }}{% endwith %}",
    "{% set ns = namespace(a=0) %}{% for x in n %}{% set ns.a = ns.a + x %}{% endfor %}{{ ns.a }}",
    "{% set ns = namespace() %}{% set ns.me = ns %}{{ ns.me.me is defined }}",
    "{% set a | trim | upper %} b{{ 1 }} {% endset %}{{ a }}{% filter title %}c d{% endfilter %}",
    "{% macro f(a, b=a + 1, c=none) %}{{ a, b, c }}{% endmacro %}{{ f(1) }}{{ f(c=3, a=2) }}",
    "{% macro f(k) %}{{ f(k - 1) ~ k if k }}{% endmacro %}{{ f(20) }}",
    "{% macro f(k) %}{{ g() }}{{ x }}{{ k }}{% endmacro %}{% macro g() %}{{ late }}{% endmacro %}"
    "{% set late = 1 %}{% for x in n %}{{ f() }}{% endfor %}",
    "{% macro f() %}[{{ caller(1) }}]{% endmacro %}{% call(x) f() %}{{ x }}{% endcall %}",
    "a\n  {% generation %}\n{{ 1 }}{% set a = 1 %}\n{% endgeneration %}\n{{ a }}b\n\n",
    "a\n {% raw %}\n{{ b }} {% if %}\n {% endraw %}\nc {%- raw -%} d {%- endraw -%} e",
]

# Made of the constructions that models' templates use for tools.
WITH_TOOLS = """\
{{- bos_token }}
{%- macro schema(spec, depth=0) %}
    {%- if spec['type'] == 'array' %}list[{{ schema(spec['items'], depth + 1) }}]
    {%- else %}{{ spec.enum | join(' | ') if spec.enum is defined else spec.type }}
    {%- endif %}
{%- endmacro %}
{% set state = namespace(last_question=-1) %}
{% for turn in messages[::-1] if turn.role == 'user' %}
    {% set state.last_question = messages.index(turn) %}
    {% break %}
{% endfor %}
{% for tool in tools or [] %}
{{ tool | tojson(indent=2) }}
    {% for name, spec in tool.function.parameters.properties.items() %}
  {{ name }}: {{ schema(spec) }}{{ ',' if not loop.last }}
    {% endfor %}
{% endfor %}
{% for turn in messages %}
    {% set words = turn.content.split('</think>')[-1].lstrip('\\n')
        if loop.index0 < state.last_question else turn.content %}
    {{- '<|im_start|>' + turn['role'] + '\\n' + words | trim }}
    {% for call in turn.get('tool_calls', []) | map(attribute='function') %}
{"name": "{{ call.name }}", "arguments": {{ call.arguments | tojson }}} {{ call.arguments }}
    {% endfor %}
    {{- eos_token }}
{% endfor %}
{% if add_generation_prompt %}<|im_start|>assistant
{{ '<think></think>' if enable_thinking is false }}{% endif %}
"""
