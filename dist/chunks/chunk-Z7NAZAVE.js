import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{UserError}from"./chunk-XLYV7POI.js";var AccessError=class extends UserError{},MissingError=class extends UserError{};export{AccessError,MissingError};
