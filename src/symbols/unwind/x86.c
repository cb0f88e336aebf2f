// The encodings are those of Intel's Software Developer's Manual, volume 2, chapter 2 and appendix
// A.
#include "symbols/unwind/instruction.h"

#include "base/cursor.h"

// What follows each opcode, in rows of 16:
//   .  nothing              m  a ModRM byte           x  a trap, or invalid
//   b  1 byte               B  ModRM and 1 byte       p  it is a prefix
//   w  2 bytes              Z  ModRM and 2 or 4       r  it is a REX prefix
//   z  2 or 4 bytes         g  ModRM, and for TEST    V  it is a VEX or EVEX prefix
//   d  4 bytes                 a constant             e  an opcode of another map
//   v  2, 4 or 8 bytes      a  an address
static const char first_map[] = "mmmmbzxxmmmmbzxe"
                                "mmmmbzxxmmmmbzxx"
                                "mmmmbzpxmmmmbzpx"
                                "mmmmbzpxmmmmbzpx"
                                "rrrrrrrrrrrrrrrr"
                                "................"
                                "xxVmppppzZbB...."
                                "bbbbbbbbbbbbbbbb"
                                "BZxBmmmmmmmmmmmm"
                                "..........x....."
                                "aaaa....bz......"
                                "bbbbbbbbvvvvvvvv"
                                "BBw.VVBZx.xxxbxx"
                                "mmmmxxx.mmmmmmmm"
                                "bbbbbbbbddxb...."
                                "pxppx.gg......mm";
static const char second_map[] = "mmmmx.....xxxm.B"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmxxxxmmmmmmmm"
                                 "......x.exexxxxx"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "BBBBmmm.mmxxmmmm"
                                 "dddddddddddddddd"
                                 "mmmmmmmmmmmmmmmm"
                                 "...mBmmm...mBmmm"
                                 "mmmmmmmmmxBmmmmm"
                                 "mmBmBBBm........"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmm"
                                 "mmmmmmmmmmmmmmmx";

enum { MAX_SIZE = 15, WORD = 8, REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };
enum { MAP_FIRST, MAP_0F, MAP_0F38, MAP_0F3A };
enum operand_kind { OPERAND_REGISTER, OPERAND_BASED, OPERAND_GLOBAL, OPERAND_INDEXED };

struct encoding {
    uint8_t rex, map, opcode;
    bool has_short_operands, has_short_addresses;
    uint8_t variant;        // ModRM's middle field, where it extends the opcode
    uint8_t named;          // the same field as a register
    enum operand_kind kind; // of ModRM's other operand
    uint8_t base;           // that operand's register
    int64_t displacement, constant;
};

static uint8_t register_number(unsigned field, bool is_extended)
{
    static const uint8_t numbers[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return is_extended ? 8 + (field & 7) : numbers[field & 7];
}

static int64_t read_signed(struct cursor *in, unsigned size)
{
    return size ? sign_extend(cursor_little_endian(in, size), 8 * size) : 0;
}

// Returns the letter for what follows the opcode.
static char read_opcode(struct cursor *in, struct encoding *code)
{
    uint8_t byte = cursor_u8(in);
    for (; first_map[byte] == 'p' || first_map[byte] == 'r'; byte = cursor_u8(in)) {
        code->rex = first_map[byte] == 'r' ? byte : 0;
        code->has_short_operands |= byte == 0x66;
        code->has_short_addresses |= byte == 0x67;
    }
    if (first_map[byte] == 'V') {
        uint8_t map = cursor_u8(in) & 7;
        code->map = byte == 0xc5 || !map ? MAP_0F : map;
        cursor_take(in, byte == 0x62 ? 2 : byte == 0xc4);
        byte = cursor_u8(in);
    } else if (first_map[byte] == 'e') {
        code->map = MAP_0F;
        byte = cursor_u8(in);
        if (second_map[byte] == 'e') {
            code->map = byte == 0x38 ? MAP_0F38 : MAP_0F3A;
            byte = cursor_u8(in);
        }
    }
    code->opcode = byte;
    if (code->map > MAP_0F)
        return code->map == MAP_0F3A ? 'B' : 'm';
    return (code->map == MAP_FIRST ? first_map : second_map)[byte];
}

static void read_operands(struct cursor *in, struct encoding *code)
{
    enum { HAS_INDEX_BYTE = 4, NO_INDEX = 4, NO_BASE = 5, IN_REGISTER = 3 };
    uint8_t byte = cursor_u8(in);
    unsigned mode = byte >> 6, base = byte & 7;
    code->variant = byte >> 3 & 7;
    code->named = register_number(code->variant, code->rex & REX_R);
    code->kind = mode == IN_REGISTER ? OPERAND_REGISTER : OPERAND_BASED;
    if (mode != IN_REGISTER && base == HAS_INDEX_BYTE) {
        byte = cursor_u8(in);
        base = byte & 7;
        if ((byte >> 3 & 7) != NO_INDEX || code->rex & REX_X)
            code->kind = OPERAND_INDEXED;
    }
    code->base = register_number(base, code->rex & REX_B);
    bool lacks_base = mode == 0 && base == NO_BASE;
    if (lacks_base && code->kind == OPERAND_BASED)
        code->kind = OPERAND_GLOBAL;
    code->displacement = read_signed(in, lacks_base || mode == 2 ? 4 : mode == 1);
}

static unsigned constant_size(const struct encoding *code, char form)
{
    unsigned usual = code->has_short_operands && !(code->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return code->rex & REX_W ? 8 : usual;
    case 'a':
        return code->has_short_addresses ? 4 : 8;
    case 'g':
        if (code->variant > 1)
            return 0;
        return code->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

static enum flow flow_of(const struct encoding *code)
{
    uint8_t opcode = code->opcode;
    if (code->map != MAP_FIRST)
        return code->map == MAP_0F && opcode >> 4 == 8 ? FLOW_BRANCH : FLOW_NEXT;
    if (opcode >> 4 == 7 || (opcode >= 0xe0 && opcode <= 0xe3))
        return FLOW_BRANCH;
    if (opcode == 0xe8 || (opcode == 0xff && code->variant == 2))
        return FLOW_CALL;
    if (opcode == 0xe9 || opcode == 0xeb)
        return FLOW_JUMP;
    if (opcode == 0xff && code->variant == 4)
        return code->kind == OPERAND_GLOBAL ? FLOW_RETURN : FLOW_JUMP;
    if (opcode == 0x8f && code->variant) // AMD's XOP prefix
        return FLOW_STOP;
    return opcode == 0xc2 || opcode == 0xc3 ? FLOW_RETURN : FLOW_NEXT;
}

static void move_stack(struct instruction *instruction, int bytes)
{
    instruction_add(instruction, EFFECT_SET, X86_STACK_POINTER, X86_STACK_POINTER, bytes);
}

static void add_pop(struct instruction *instruction, unsigned number)
{
    instruction_add(instruction, EFFECT_LOAD, number, X86_STACK_POINTER, 0);
    if (number != X86_STACK_POINTER)
        move_stack(instruction, WORD);
}

// PUSH, POP and LEAVE.
static void add_stack_effects(struct instruction *instruction, const struct encoding *code)
{
    uint8_t opcode = code->opcode, number = register_number(opcode, code->rex & REX_B);
    if (opcode >= 0x50 && opcode <= 0x57) {
        instruction_add(instruction, EFFECT_STORE, number, X86_STACK_POINTER, -WORD);
        move_stack(instruction, -WORD);
    } else if (opcode >= 0x58 && opcode <= 0x5f) {
        add_pop(instruction, number);
    } else if (opcode == 0xc9) {
        instruction_add(instruction, EFFECT_SET, X86_STACK_POINTER, X86_FRAME_POINTER, 0);
        add_pop(instruction, X86_FRAME_POINTER);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && code->variant == 6)) {
        move_stack(instruction, -WORD);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        move_stack(instruction, WORD);
    }
}

// MOV, LEA and arithmetic, on 64 bits.
static void add_word_effects(struct instruction *instruction, const struct encoding *code)
{
    enum { ADD = 0, SUB = 5, CMP = 7, STORE = 0x89, LOAD = 0x8b, LEA = 0x8d };
    uint8_t opcode = code->opcode;
    bool is_register = code->kind == OPERAND_REGISTER, is_based = code->kind == OPERAND_BASED;
    bool is_arithmetic = opcode < 8 * CMP;
    if (opcode == STORE && is_register) {
        instruction_add(instruction, EFFECT_SET, code->base, code->named, 0);
    } else if (opcode == STORE && is_based) {
        instruction_add(instruction, EFFECT_STORE, code->named, code->base, code->displacement);
    } else if ((opcode == LOAD && is_register) || (opcode == LEA && is_based)) {
        instruction_add(instruction, EFFECT_SET, code->named, code->base, code->displacement);
    } else if (opcode == LOAD && is_based) {
        instruction_add(instruction, EFFECT_LOAD, code->named, code->base, code->displacement);
    } else if (opcode == LOAD || opcode == LEA || (is_arithmetic && opcode % 8 == 3)) {
        instruction_add(instruction, EFFECT_SPOIL, code->named, 0, 0);
    } else if (is_register && is_arithmetic && opcode % 8 == 1) {
        instruction_add(instruction, EFFECT_SPOIL, code->base, 0, 0);
    } else if (is_register && (opcode == 0x81 || opcode == 0x83) && code->variant != CMP) {
        bool is_sum = code->variant == ADD || code->variant == SUB;
        instruction_add(instruction, is_sum ? EFFECT_SET : EFFECT_SPOIL, code->base, code->base,
                        code->variant == SUB ? -code->constant : code->constant);
    }
}

struct instruction x86_decode(struct str bytes)
{
    struct cursor in = cursor_of((struct str){bytes.ptr, MIN(bytes.len, (size_t)MAX_SIZE)});
    struct encoding code = {0};
    char form = read_opcode(&in, &code);
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
        read_operands(&in, &code);
    code.constant = read_signed(&in, constant_size(&code, form));
    struct instruction instruction = {(uint8_t)cursor_offset(&in),
                                      in.failed || form == 'x' ? FLOW_STOP : flow_of(&code)};
    if (instruction.flow != FLOW_NEXT) {
        instruction.is_direct = form == 'b' || form == 'd';
        instruction.distance = instruction.is_direct ? instruction.size + code.constant : 0;
    } else if (code.map == MAP_FIRST) {
        add_stack_effects(&instruction, &code);
        if (code.rex & REX_W)
            add_word_effects(&instruction, &code);
    }
    return instruction;
}
