import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{renderMarkdown}from"./chunk-AINWRPT4.js";import"./chunk-GIIYYJS4.js";import"./chunk-GCX5DCEA.js";import"./chunk-IBGI3OUQ.js";import"./chunk-AW6MASXW.js";import"./chunk-C5Y3CY6T.js";import"./chunk-T2EYXN3I.js";export{renderMarkdown};
