
; Some kernel descriptors here have bits that an .amdhsa_kernel block can't give. These macros take the same
; directives, and write the descriptor as data. A directive that is left out gives 0.
	.macro .amdhsa_kernel_exact entry, vgpr_granule
		.set .L_granule, \vgpr_granule
		.irp word, 0, 1, 2, 3, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
			.set .L_word\word, 0
		.endr
		.macro .end_amdhsa_kernel_exact
			.long .L_word0, .L_word1, .L_word2, .L_word3
			.quad \entry@rel64+16
			.long .L_word6, .L_word7, .L_word8, .L_word9, .L_word10
			.long .L_word11, .L_word12, .L_word13, .L_word14, .L_word15
			.purgem .end_amdhsa_kernel_exact
		.endm
	.endm
	.macro .amdhsa_other_bits word, bits
		.set .L_word\word, .L_word\word | \bits
	.endm
	.macro .amdhsa_define name, word, shift, width, extra=0, unit=1, base=0
		.macro .amdhsa_\name value:vararg
			.if \width
				.set .L_field, ((\value) + \extra + \unit - 1) / \unit - \base
				.if .L_field >> \width
					.error "value out of range"
				.endif
				.set .L_word\word, .L_word\word | (.L_field << \shift)
			.endif
		.endm
	.endm
