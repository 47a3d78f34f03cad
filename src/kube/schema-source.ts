import type { Data } from '../lib/data.ts';

/** Where schemas come from: a cluster, or the set that is built in. */
export interface SchemaSource {
  /** The OpenAPI v3 document that a cluster has at `/openapi/v3/apis/GROUP/VERSION`. Undefined when there is none. */
  schemasOf(apiVersion: string): Promise<Data | undefined>;
  /** Undefined when that is not known. */
  serves?(apiVersion: string, kind: string): boolean | undefined;
}

export const REFERENCE = '#/components/schemas/';
export const KINDS_KEY = 'x-kubernetes-group-version-kind';

/** `Probe` for `io.k8s.api.core.v1.Probe`. Undefined for a custom resource. */
export function builtInType(schemaName: string): string | undefined {
  return /^io\.k8s\.api(?:machinery)?\..*\.(\w+)$/.exec(schemaName)?.[1];
}
