import { createHash } from 'node:crypto';

function generatedName(text, prefixLength) {
  const steps = [
    [/^\d+/, ''],
    [/[^-a-z0-9]/g, ''],
    [/^-+|-+$/g, ''],
  ];
  const prefix = steps.reduce((name, step) => name.replace(...step), text).slice(0, prefixLength);
  return `${prefix && `${prefix}-`}${createHash('sha1').update(text).digest('hex')}`;
}

export const releaseNameOf = (app) => generatedName(app, 12);

/** By the label `epinio.io/area`, the suffix in the name of an app's Secret. */
export const AREAS = { environment: 'env', scaling: 'scale', configuration: 'config', service: 'svc' };

export const secretNameOf = (app, area) => generatedName(`${app}-${AREAS[area]}`, 22);
