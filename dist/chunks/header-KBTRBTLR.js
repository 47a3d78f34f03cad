import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{Header}from"./chunk-F2YBSLRF.js";import"./chunk-7ZRZ62TR.js";export{Header};
