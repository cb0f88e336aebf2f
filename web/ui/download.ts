// Hands a file that the page made to the browser's downloads.

export function download(name: string, type: string, parts: string[]): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type }));
  link.download = name;
  link.click();
  // The browser reads it some time after the click, and doesn't say when.
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
