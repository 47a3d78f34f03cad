import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{dump}from"./chunk-SMXB4TSK.js";import{plain,plainLine}from"./chunk-XM5KP6SP.js";import"./chunk-FS6PIXDG.js";import{unicodeEscape}from"./chunk-MFG2V3TM.js";import"./chunk-SYCVABLR.js";import"./chunk-7ZRZ62TR.js";function toYaml(body){let yaml=dump(body,{lineWidth:-1,noRefs:!0});return plain(yaml)===yaml?yaml:`${JSON.stringify(body,void 0,2).replace(/[^\n -~\ud800-\udfff]|#(?=\[)/g,unicodeEscape)}
`}function renderDocuments(documents){return documents.map(({source,body})=>`${source?`---
# Source: ${plainLine(source)}
`:""}${toYaml(body)}`).join("")}export{renderDocuments};
