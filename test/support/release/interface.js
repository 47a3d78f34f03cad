import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));

/** The Action reads the default `(not set)` as no value. It tells an input that was left out from an empty one. */
const defaultOf = (input) => (input.default === '(not set)' ? null : (input.default ?? null));

/** The inputs and outputs in the `action.yml` of a checkout. An input without a default has `null`. */
export function actionIn(checkout) {
  const { inputs, outputs } = load(readFileSync(join(checkout, 'action.yml'), 'utf8'));
  return {
    inputs: mapValues(inputs, (input) => ({ default: defaultOf(input), required: input.required ?? false })),
    outputs: mapValues(outputs, () => true),
  };
}

/** Each field of a schema in a checkout, by a path such as `.changes[].name`. */
export function fieldsIn(checkout, name) {
  const root = JSON.parse(readFileSync(join(checkout, `schemas/${name}.schema.json`), 'utf8'));
  const fields = {};
  function visit(schema, path, required) {
    if (schema.$ref)
      return visit(
        schema.$ref
          .split('/')
          .slice(1)
          .reduce((outer, key) => outer[key], root),
        path,
        required,
      );
    const forms = [schema, ...(schema.anyOf ?? [])];
    const types = forms.flatMap(({ type }) => type ?? []);
    // Output must keep its fields, and input must not come to need one.
    const presence = name === 'plan' ? required && { required } : !required && { required };
    fields[path] = { types, enum: schema.enum, const: schema.const, ...presence };
    for (const { properties = {}, required: needed = [], items, additionalProperties: values } of forms) {
      for (const [key, inner] of Object.entries(properties)) visit(inner, `${path}.${key}`, needed.includes(key));
      if (items) visit(items, `${path}[]`, false);
      if (typeof values === 'object') visit(values, `${path}.*`, false);
    }
  }
  visit(root, '', false);
  return fields;
}

function flagsIn(help) {
  const entries = help.matchAll(/^ {2}(?:-(\w), )?--([\w-]+)( <\S+>)?(.*(?:\n {6,}.*)*)/gm);
  return Object.fromEntries(
    [...entries].map(([, short, name, value, wrapped]) => {
      const text = wrapped.replace(/\s+/g, ' ');
      const choices = /One of (\w+(?:, \w+)+)\./.exec(text)?.[1].split(', ');
      const variable = `CHARTSYNC_${name.toUpperCase().replaceAll('-', '_')}`;
      return [
        name,
        { short, takesValue: Boolean(value), choices, default: /Default: (\S+)\./.exec(text)?.[1] ?? null, variable },
      ];
    }),
  );
}

/** A command's argument, flags and credentials, from its `--help`. */
export function commandIn(help) {
  const { help: _, ...flags } = flagsIn(help);
  const credentials = [...help.matchAll(/^ {2}(CHARTSYNC_\w+)/gm)].map(([, variable]) => [variable, true]);
  return { needsArgument: /^Usage: .*>$/m.test(help), flags, credentials: Object.fromEntries(credentials) };
}
