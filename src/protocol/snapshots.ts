/** A file or link as it once was. */
export interface Version {
  /** The hash of its content, or if that was not saved, of its size and times. */
  id: string
  /** Permission bits. */
  mode: number | 'link'
  saved: boolean
}

export function isSameVersion(a: Version | null, b: Version | null): boolean {
  return a?.id === b?.id && a?.mode === b?.mode
}
