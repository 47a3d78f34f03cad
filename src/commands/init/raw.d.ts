/** A file's text, which scripts/bundle.js puts inside the bundle. */
declare module '*?raw' {
  const text: string;
  export default text;
}
