// Edits of a chart's text. An edit is a function from files, as `{ path: text }`, to files.

export const WORKLOAD = 'templates/workload.yaml';
export const SERVICE = 'templates/service.yaml';
export const INGRESS = 'templates/ingress.yaml';
export const NAME = '{{ include "name" . }}';

export const indentOf = (line) => line.search(/\S/);

/** The index after the last line that belongs to the line at `index`. */
export function endOfBlock(lines, index, indent = indentOf(lines[index])) {
  const end = lines.findIndex((line, at) => at > index && indentOf(line) <= indent);
  return end === -1 ? lines.length : end;
}

export const all =
  (...edits) =>
  (files) =>
    edits.reduce((edited, edit) => edit(edited), files);
export const write = (path, text) => (files) => ({ ...files, [path]: text });
export const add = (name, text) => write(`templates/${name}.yaml`, text);
export const drop = (path) => (files) => Object.fromEntries(Object.entries(files).filter(([each]) => each !== path));
export const append = (path, text) => (files) => ({ ...files, [path]: `${files[path] ?? ''}${text}\n` });

export const replace = (path, from, to) => (files) => {
  const text = files[path].replace(from, () => to);
  if (text === files[path]) throw new Error(`${path} has no ${from}`);
  return { ...files, [path]: text };
};

/** Adds `yaml` below the first line that starts with `parent`, in place of the fields that have the same names. */
export const under = (path, parent, yaml) => (files) => {
  const lines = files[path].split('\n');
  const start = lines.findIndex((line) => line.startsWith(parent));
  if (start === -1) throw new Error(`${path} has no ${parent}`);
  const margin = ' '.repeat(indentOf(parent) + 2);
  const added = yaml.split('\n').map((line) => margin + line);
  for (const [key] of yaml.matchAll(/^[\w./-]+:/gm)) {
    const at = lines.findIndex((line, index) => index > start && line.startsWith(margin + key));
    if (at !== -1 && at < endOfBlock(lines, start)) lines.splice(at, endOfBlock(lines, at) - at);
  }
  lines.splice(endOfBlock(lines, start), 0, ...added);
  return { ...files, [path]: lines.join('\n') };
};

const inWorkload = (parent) => (yaml) => under(WORKLOAD, parent, yaml);
export const controller = inWorkload('spec:');
export const selector = inWorkload('    matchLabels:');
export const podLabel = inWorkload('      labels:');
export const podAnnotation = inWorkload('      annotations:');
export const pod = inWorkload('    spec:');
export const containers = inWorkload('      containers:');
export const container = inWorkload('        - name: app');
export const env = inWorkload('          env:');
export const ports = inWorkload('          ports:');
export const mounts = inWorkload('          volumeMounts:');
export const volumes = inWorkload('      volumes:');
export const service = (yaml) => under(SERVICE, 'spec:', yaml);
export const servicePorts = (yaml) => under(SERVICE, '  ports:', yaml);

/** A volume and its mount. `source` is in flow style. */
export const mounted = (name, source) =>
  all(volumes(`- name: ${name}\n  ${source}`), mounts(`- name: ${name}\n  mountPath: /${name}`));

/** An object whose name is the app's and a suffix, unless `name` is given. `hook` makes it a hook for those events. */
export function object(type, suffix, body, { name = `${NAME}-${suffix}`, hook, annotations = '' } = {}) {
  const [kind, apiVersion = 'v1'] = type.split(' ');
  const all = [hook && `helm.sh/hook: "${hook}"`, annotations].filter(Boolean).join(', ');
  return add(
    suffix,
    `apiVersion: ${apiVersion}\nkind: ${kind}\nmetadata:\n  name: ${name}\n  annotations: {${all}}\n${body}\n`,
  );
}

/** A container, in flow style, that every namespace of the harness admits. */
export const helper = (name, more = '', image = `images.example.com/tools/${name}:1`) =>
  `{name: ${name}, image: "${image}", securityContext: {{ include "confined" . | fromYaml | toJson }}, ${more} }`;

export const jobSpec = (itsContainer = helper('task'), more = '') =>
  `spec: {template: {spec: {restartPolicy: Never, containers: [${itsContainer}], ${more} } } }`;
