import { createRequire as __createRequire } from 'node:module'; const require = __createRequire(import.meta.url);
import{dump}from"./chunk-SMXB4TSK.js";import{plain,plainLine}from"./chunk-QWPYL66F.js";import{unicodeEscape}from"./chunk-G2I2KHZ3.js";import"./chunk-L67QCO5W.js";import"./chunk-7ZRZ62TR.js";function yamlOf(body){let yaml=dump(body,{lineWidth:-1,noRefs:!0});return plain(yaml)===yaml?yaml:`${JSON.stringify(body,void 0,2).replace(/[^\n -~\ud800-\udfff]|#(?=\[)/g,unicodeEscape)}
`}function renderDocuments(documents){return documents.map(({source,body})=>`${source?`---
# Source: ${plainLine(source)}
`:""}${yamlOf(body)}`).join("")}export{renderDocuments};
