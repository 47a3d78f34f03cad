import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { bundleDir, NODE_FLAGS, pathWith } from './chartsync.js';
import { runDir, tempDir, writeTree } from './files.js';
import { needs } from './needs.js';
import { start } from './process.js';
import { IS_LONG } from './size.js';
import { onPath, tools } from './tools.js';

/** The runner passes each input that a workflow leaves out as its default, or else as empty. */
const LEFT_OUT = Object.fromEntries(
  Object.entries(load(readFileSync(new URL('../../action.yml', import.meta.url), 'utf8')).inputs).map(
    ([name, { default: value = '' }]) => [name, value.startsWith('${{') ? '' : value],
  ),
);

const unescaped = (text) => text.replace(/%(0A|0D|3A|2C|25)/g, decodeURIComponent);

/** The workflow commands that the runner would find in a log, in either form. */
export function commandsIn(log) {
  return log.split(/\r\n|\r|\n/).flatMap((line) => {
    const found = /^[\s\u0085]*::([\w-]+) ?(.*?)::(.*)$/s.exec(line) ?? /##\[([\w-]+) ?(.*?)\](.*)$/s.exec(line);
    if (!found) return [];
    const [, name, properties, message] = found;
    const pairs = properties ? properties.split(',').map((pair) => pair.split(/=(.*)/s, 2).map(unescaped)) : [];
    return { name, ...Object.fromEntries(pairs), message: unescaped(message) };
  });
}

/** Starts the Action's bundle as the runner does. `finished` adds what the runner would collect afterwards. */
export async function startAction(inputs, { workspace, event = {}, env, helm, node = process.execPath }) {
  const files = writeTree(tempDir('runner'), { output: '', summary: '', event: JSON.stringify(event) });
  const temp = tempDir('runner-temp');
  // A shell drops variables that have a hyphen in their name, so `env` sets the inputs.
  const variables = Object.entries({ ...LEFT_OUT, ...inputs }).map(
    ([name, value]) => `INPUT_${name.toUpperCase()}=${value}`,
  );
  const running = start('/usr/bin/env', [...variables, node, ...NODE_FLAGS, join(await bundleDir(), 'action.js')], {
    cwd: workspace,
    env: {
      PATH: pathWith({ git: onPath('git')[0], sh: '/bin/sh', helm }),
      GITHUB_ACTIONS: 'true',
      GITHUB_WORKSPACE: workspace,
      GITHUB_OUTPUT: join(files, 'output'),
      GITHUB_STEP_SUMMARY: join(files, 'summary'),
      GITHUB_EVENT_NAME: event.pull_request ? 'pull_request' : 'push',
      GITHUB_EVENT_PATH: join(files, 'event'),
      RUNNER_TEMP: temp,
      NODE_COMPILE_CACHE: join(runDir(), 'compile-cache'),
      ...env,
    },
  });
  running.finished = running.done.then(({ status, stdout, stderr }) => {
    const written = readFileSync(join(files, 'output'), 'utf8').matchAll(/^(.+)<<(.+)\n([\s\S]*?)\n\2$/gm);
    const outputs = Object.fromEntries([...written].map(([, name, , value]) => [name, value]));
    const commands = commandsIn(`${stdout}\n${stderr}`);
    const messagesOf = (wanted) => commands.filter(({ name }) => name === wanted).map(({ message }) => message);
    return {
      status,
      temp,
      outputs,
      commands,
      log: `${stdout}${stderr}`.replace(/^::add-mask::.*\n/gm, ''),
      errors: messagesOf('error'),
      warnings: messagesOf('warning'),
      masks: messagesOf('add-mask'),
      summary: readFileSync(join(files, 'summary'), 'utf8'),
      plan: outputs['plan-file'] && JSON.parse(readFileSync(outputs['plan-file'], 'utf8')),
    };
  });
  return running;
}

export async function runAction(inputs, options) {
  return (await startAction(inputs, options)).finished;
}

/**
 * Defines `suite(runAction, node)` for the Node that `action.yml` names. `npm run test:long` defines it for the Node
 * that runs the tests instead.
 */
export function onEachNode(title, suite) {
  const on = (node) => () => suite((inputs, options) => runAction(inputs, { ...options, node }), node);
  if (IS_LONG) needs()(`${title}, on this Node`, on(process.execPath));
  else needs('node24')(`${title}, on Node 24`, on(tools.node24));
}

/** The files of a small application chart in charts/NAME. */
export function chartFiles(name, version = '1.0.0', files = {}) {
  const all = {
    'Chart.yaml': `apiVersion: v2\nname: ${name}\nversion: ${version}\ndescription: The ${name} chart\n`,
    'templates/config.yaml': 'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: config\n',
    ...files,
  };
  return Object.fromEntries(Object.entries(all).map(([path, content]) => [`charts/${name}/${path}`, content]));
}

export function specText(name, rest = 'spec: {}\n') {
  return `apiVersion: application.epinio.io/v1\nkind: AppChart\nmetadata:\n  name: ${name}\n${rest}`;
}
