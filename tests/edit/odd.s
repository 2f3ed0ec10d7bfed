; What people write by hand and no compiler does. It assembles for gfx9.
	.text
	.globl first
	.type first,@function
	.p2align 8
first:
	v_mov_b32 v0, 1
	.long 0x7e0002ff, 0x00000001 ; v_mov_b32, with a literal that could be inline
	.long 0xd1010000, 0x07fe0501 ; v_add_f32_e64, with bits in its unused third operand
	.long 0xbf8a1234 ; s_barrier, with an operand
	.long 0xbe810101 ; s_mov_b64, from an odd register
	.long 0xffffffff
label_loop:
	v_add_f32_e64 v0, v0, v1
	s_waitcnt vmcnt(0)
	s_cbranch_scc0 label_loop
	s_cbranch_scc1 "a label; with \"quotes\""
	s_cbranch_vccz "v1"
	s_cbranch_vccnz .Lmiddle
	s_call_b64 s[30:31], helper
	s_cbranch_execnz .Lin_data
	s_branch .Lsecond
	.long 0xbe8000ff ; s_mov_b32, whose literal is also an instruction
.Lmiddle:
	s_nop 0
"a label; with \"quotes\"":
	v_mov_b32 v1, v0
v1:
	s_getpc_b64 s[4:5]
	s_add_i32 s6, label_far, 4
	s_add_u32 s4, s4, s6
	s_addc_u32 s5, s5, 0
	s_setpc_b64 s[4:5]
	v_mov_b32 v2, v0
label_far:
	s_getpc_b64 s[4:5]
	s_add_i32 s6, label_loop, 4
	s_abs_i32 s6, s6
	s_sub_u32 s4, s4, s6
	s_subb_u32 s5, s5, 0
	s_setpc_b64 s[4:5]
	s_getpc_b64 s[4:5]
.Lpc:
	s_add_u32 s4, s4, in_code-.Lpc
	s_addc_u32 s5, s5, 0
	v_mov_b32 v2, v0
	s_getpc_b64 s[4:5]
.Lback:
	s_sub_u32 s4, s4, .Lback-label_loop
	s_subb_u32 s5, s5, 0
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, "table é"@rel32@lo+12
	s_addc_u32 s5, s5, "table é"@rel32@hi+20
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, "exec"@rel32@lo+4
	s_addc_u32 s5, s5, "exec"@rel32@hi+12
	s_getpc_b64 s[4:5]
	s_add_u32 s4, s4, .L_10@rel32@lo+4
	s_addc_u32 s5, s5, .L_10@rel32@hi+12
	s_endpgm
	.size first, .-first
	.p2align 4
	.type in_code,@object
in_code:
	.long 0xbf82fffe
.Lin_data:
	.long 0xbf810000
	.size in_code, 8
odd_bytes:
	.byte 1, 2, 3
odd_address:
	.byte 4
helper:
	v_mov_b32 v2, v0
	s_setpc_b64 s[30:31]

; It has no size and no type, and another name.
	.globl "second kernel", alias
	.p2align 8, 0
"second kernel":
alias:
.Lsecond:
	v_mov_b32 v0, 2
	s_cbranch_execz label_far
	s_endpgm
the_end:

	.rodata
	.p2align 6
	.amdhsa_kernel first
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 32
	.end_amdhsa_kernel
	.amdhsa_kernel "second kernel"
		.amdhsa_next_free_vgpr 1
		.amdhsa_next_free_sgpr 0
		.amdhsa_reserve_vcc 0
		.amdhsa_reserve_flat_scratch 0
	.end_amdhsa_kernel
"table é":
	.long 1, 2, 3, 4
	.size "table é", 16
exec:
	.asciz "no size"
.L_10:
	.byte 5

	.data
	.p2align 3
	.weak "back\\slash"
"back\\slash":
	.quad label_loop, helper, "table é"+8, first, the_end
	.set a_number, 42

	.section my.own,"aw",@nobits
"@1$":
	.zero 100

	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.printf: ['1:1:4:%d\n', !str "true", !str "12", "é: #"]
custom.key: {empty: [], negative: -3, nested: [[1, 2], {}]}
amdhsa.kernels:
  - {.name: first, .symbol: first.kd, .group_segment_fixed_size: 0, .kernarg_segment_align: 8,
     .kernarg_segment_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 38, .vgpr_count: 8,
     .wavefront_size: 64, .max_flat_workgroup_size: 256}
  - {.name: second kernel, .symbol: second kernel.kd, .group_segment_fixed_size: 0, .kernarg_segment_align: 8,
     .kernarg_segment_size: 0, .private_segment_fixed_size: 0, .sgpr_count: 0, .vgpr_count: 1,
     .wavefront_size: 64, .max_flat_workgroup_size: 256}
	.end_amdgpu_metadata
