import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{Pax}from"./chunk-QLL2VET6.js";import"./chunk-F2YBSLRF.js";import"./chunk-7ZRZ62TR.js";export{Pax};
