const CODE = /^[ \t]*(`{3,}|~{3,})[\s\S]*?^[ \t]*\1|`[^`\n]*`/gm
const MENTION = /(?<![^\s(*])@(?:"([^"\n]+)"|((?:\\ |\S){1,1000}))/g

/** The paths that a Markdown text names as `@path`, outside its code. Whether they exist is for the caller to find out. */
export function mentionedPaths(text: string): string[] {
  const paths = [...text.replace(CODE, ' ').matchAll(MENTION)].map(
    ([, quoted, bare = '']) => quoted ?? bare.replaceAll('\\ ', ' ').replace(/#.*|[.,;:!?)*]+$/, ''),
  )
  return [...new Set(paths)].filter(Boolean)
}
