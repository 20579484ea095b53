/** A Jupyter notebook's cells as text. Undefined for any other file. */
export async function notebookCells(path: string, text: string): Promise<string | undefined> {
  // A host needs the schema library for nothing else.
  return /\.ipynb$/i.test(path) ? (await import('./notebook-cells')).cellsAsText(text) : undefined
}
