import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
var REFERENCE="#/components/schemas/",KINDS_KEY="x-kubernetes-group-version-kind";function builtInType(schemaName){return/^io\.k8s\.api(?:machinery)?\..*\.(\w+)$/.exec(schemaName)?.[1]}export{REFERENCE,KINDS_KEY,builtInType};
