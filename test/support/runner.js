import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';
import { bundleDir, pathWith, runScript, startScript } from './chartsync.js';
import { tempDir, writeTree } from './files.js';
import { needs } from './needs.js';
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

/** How the runner calls the Action's bundle. `collect` adds to the ended process what the runner would find afterwards. */
async function stepOf(inputs, { workspace, event = {}, env, helm, node = process.execPath }) {
  const files = writeTree(tempDir('runner'), { output: '', summary: '', event: JSON.stringify(event) });
  const temp = tempDir('runner-temp');
  const variables = Object.entries({ ...LEFT_OUT, ...inputs }).map(([name, value]) => [
    `INPUT_${name.toUpperCase()}`,
    String(value),
  ]);
  const call = {
    node,
    script: join(await bundleDir(), 'action.js'),
    args: [],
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
      ...env,
      ...Object.fromEntries(variables),
    },
  };
  function collect({ status, stdout, stderr }) {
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
  }
  return { call, collect };
}

/** Gives what `start` gives, and `finished`, which gives what `runAction` does. */
export async function startAction(inputs, options) {
  const { call, collect } = await stepOf(inputs, options);
  const running = startScript(call);
  return Object.assign(running, { finished: running.done.then(collect) });
}

export async function runAction(inputs, options) {
  const { call, collect } = await stepOf(inputs, options);
  return collect(await runScript(call));
}

/**
 * Defines `suite(runAction, node)` for the Node that `action.yml` names. `npm run test:long` also defines it for the
 * Node that runs the tests.
 */
export function onEachNode(title, suite) {
  const on = (node) => () => suite((inputs, options) => runAction(inputs, { ...options, node }), node);
  needs('node24')(`${title}, on Node 24`, on(tools.node24));
  if (IS_LONG) needs()(`${title}, on this Node`, on(process.execPath));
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
