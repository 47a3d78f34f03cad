import { APP_COMMANDS, CONNECTS, LOADS, type OptionDefinition, PLANS } from '../definition.ts';

export const REGISTRY_OPTIONS = {
  registry: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    value: 'oci://HOST/PATH',
    help: "Publish here in place of Epinio's registry. It must allow anonymous pulls.",
  },
  registryUsername: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    credential: true,
    help: "The user for --registry. By default from Docker's config.",
  },
  registryPassword: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve'],
    credential: true,
    help: "That user's password or token.",
  },
  registryEndpoint: {
    type: 'string',
    group: 'Registry',
    commands: [...CONNECTS, ...APP_COMMANDS, 'serve', 'setup'],
    value: 'HOST:PORT',
    help: "Reach the registry at this address, with no tunnel. AppCharts keep the registry's own name.",
  },
  registryCa: {
    type: 'string',
    group: 'Registry',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup'],
    value: 'FILE',
    help: 'A PEM certificate to trust for registries and Helm repositories.',
  },
  plainHttp: {
    type: 'boolean',
    group: 'Registry',
    commands: [...LOADS, 'import', 'init', ...APP_COMMANDS, 'serve', 'setup'],
    help: 'Talk to registries without TLS.',
  },
  verify: {
    type: 'boolean',
    group: 'Registry',
    commands: PLANS,
    help: 'Download every stored chart, to find a layer that the registry has lost.',
  },
} as const satisfies Record<string, OptionDefinition>;
