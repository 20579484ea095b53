import { toJsxRuntime } from 'hast-util-to-jsx-runtime'
import { common, createLowlight } from 'lowlight'
import { memo } from 'react'
import * as runtime from 'react/jsx-runtime'

export const lowlight = createLowlight(common)

export default memo(({ code, language }: { code: string; language: string }) =>
  lowlight.registered(language) ? toJsxRuntime(lowlight.highlight(language, code), runtime) : code,
)
