import { Check, Copy } from 'lucide-react'
import { useState } from 'react'
import { desktop } from '../../client/engine'
import { IconButton } from '../button'
import { showFailure } from '../toast'

export function CopyButton({ text, label = 'Copy' }: { text: string; label?: string }) {
  const [copied, setCopied] = useState(false)
  return (
    <IconButton
      icon={copied ? Check : Copy}
      label={copied ? 'Copied' : label}
      onClick={() => desktop.copyText(text).then(() => setCopied(true), showFailure)}
      onBlur={() => setCopied(false)}
      onPointerLeave={() => setCopied(false)}
    />
  )
}
