import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{describeEntry,hasMoved,isSamePin,promotionLines}from"./chunk-NQ5SXW7G.js";import"./chunk-AW6MASXW.js";import"./chunk-7ZRZ62TR.js";export{describeEntry,hasMoved,isSamePin,promotionLines};
