/** `text` with every occurrence of the words picked out. */
export function Marked({ text, words }: { text: string; words: string[] }) {
  if (words.length === 0) return text
  const literals = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
  // Splitting on a captured pattern puts the matches at the odd places.
  return text.split(new RegExp(`(${literals.join('|')})`, 'i')).map((part, index) =>
    index % 2 === 0 ? (
      part
    ) : (
      <mark key={index} className="bg-transparent font-semibold text-ink">
        {part}
      </mark>
    ),
  )
}
