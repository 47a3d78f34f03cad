import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{Header}from"./chunk-F2YBSLRF.js";import"./chunk-T2EYXN3I.js";export{Header};
