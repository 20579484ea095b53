const texts = import.meta.glob<string>('../../../resources/{prompts,tools}/*.md', {
  query: '?raw',
  import: 'default',
  eager: true,
})

/** A prompt or tool description from `resources/`, such as `prompts/base`. */
export function resource(name: `${'prompts' | 'tools'}/${string}`): string {
  const text = texts[`../../../resources/${name}.md`]
  if (text === undefined) throw new Error(`No resource ${name}`)
  return text.trim()
}
