// Makes the report's page: page.html with the viewer's script and styles inside it. tools/bundle
// runs this. It keeps to what Node 12 has, which is Ubuntu 22.04's.

import { createHash } from "crypto";
import esbuild from "esbuild";
import fs from "fs";
import path from "path";
import { fileURLToPath } from "url";

const web = path.dirname(fileURLToPath(import.meta.url));
const root = path.dirname(web);

/** The licence of each package that went into the bundle, as a comment. */
function licences(inputs) {
  const packages = new Set();
  for (const input of inputs) {
    const match = /^(.*node_modules\/[^/]+)\//.exec(input);
    if (match) packages.add(path.resolve(root, match[1]));
  }
  const notices = [...packages].sort().map((folder) => {
    const { name, version } = JSON.parse(fs.readFileSync(path.join(folder, "package.json")));
    return `${name} ${version}\n\n${fs.readFileSync(path.join(folder, "LICENSE"), "utf8").trim()}`;
  });
  return `/*! This script includes:\n\n${notices.join("\n\n\n")}\n*/\n`;
}

function makePage(result) {
  const text = (ending) => result.outputFiles.find((file) => file.path.endsWith(ending)).text;
  // HTML turns CR LF into LF before it hashes a script.
  const script = (licences(Object.keys(result.metafile.inputs)) + text(".js")).replace(/\r/g, "");
  if (/<!--|<\/script/i.test(script)) throw new Error("the script can't stand inside HTML");
  const parts = {
    script,
    style: text(".css"),
    hash: createHash("sha256").update(script).digest("base64"),
  };
  const template = fs.readFileSync(path.join(web, "page.html"), "utf8");
  return template.replace(/\{\{(script|style|hash)\}\}/g, (_, name) => parts[name]);
}

async function main(output) {
  const result = await esbuild.build({
    absWorkingDir: root,
    entryPoints: ["web/main.tsx"],
    outdir: "unwritten",
    write: false,
    metafile: true,
    bundle: true,
    minify: true,
    format: "iife",
    target: ["chrome103", "firefox113", "safari16.4"], // the first with DecompressionStream in all
    legalComments: "none",
  });
  const page = makePage(result);
  fs.mkdirSync(path.dirname(output), { recursive: true });
  const temporary = `${output}.${process.pid}`;
  fs.writeFileSync(temporary, page);
  fs.renameSync(temporary, output);
}

main(process.argv[2]).catch((error) => {
  if (!error.errors) console.error(`bundle: ${error.message}`); // esbuild prints its own
  process.exit(1);
});
