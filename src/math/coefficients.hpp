// The polynomials and constants of the math library. scripts/fit_math.py writes this file.
#pragma once

#include "math/polynomial.hpp"

namespace kiln::math {
namespace {

/// They add up to log(2).
constexpr Terms<2, 2> ln2_parts = {{0x1.62e4p-1F, 0x1.7f7d1cp-20F},
                                   {0x1.62e42fefa38p-1, 0x1.ef35793c7673p-45}};

/// They add up to log10(2).
constexpr Terms<2, 2> log10_2_parts = {{0x1.344p-2F, 0x1.3509f8p-18F},
                                       {0x1.34413509f78p-2, 0x1.fef311f12b358p-46}};

/// They add up to log2(e).
constexpr Terms<2, 2> log2_e_parts = {{0x1.715476p+0F, 0x1.4ae0cp-26F},
                                      {0x1.71547652b82fep+0, 0x1.777d0ffda0d24p-56}};

/// They add up to log2(10).
constexpr Terms<2, 2> log2_10_parts = {{0x1.a934fp+1F, 0x1.2f346ep-24F},
                                       {0x1.a934f0979a371p+1, 0x1.7f2495fb7fa6dp-53}};

/// They add up to log10(e).
constexpr Terms<2, 2> log10_e_parts = {{0x1.bcb7bp-2F, 0x1.526e5p-26F},
                                       {0x1.bcb7b1526e50ep-2, 0x1.95355baaafad3p-57}};

/// They add up to 2 / 3.
constexpr Terms<2, 2> two_thirds_parts = {{0x1.555554p-1F, 0x1.555556p-25F},
                                          {0x1.5555555555555p-1, 0x1.5555555555555p-55}};

/// They add up to pi / 2.
constexpr Terms<3, 3> half_pi_parts = {{0x1.921fb4p+0F, 0x1.4442dp-24F, 0x1.84698ap-48F},
                                       {0x1.921fb54442d18p+0, 0x1.1a62633145c06p-54, 0x1.c1cd129024e09p-107}};

/// The bits of 2 / pi, after a word of zeros.
constexpr Unsigned64 two_over_pi_bits[] = {0x0,
                                           0xa2f9836e4e441529,
                                           0xfc2757d1f534ddc0,
                                           0xdb6295993c439041,
                                           0xfe5163abdebbc561,
                                           0xb7246e3a424dd2e0,
                                           0x6492eea09d1921c,
                                           0xfe1deb1cb129a73e,
                                           0xe88235f52ebb4484,
                                           0xe99c7026b45f7e41,
                                           0x3991d639835339f4,
                                           0x9c845f8bbdf9283b,
                                           0x1ff897ffde05980f,
                                           0xef2f118b5a0a6d1f,
                                           0x6d367ecf27cb09b7,
                                           0x4f463f669e5fea2d,
                                           0x7527bac7ebe5f17b,
                                           0x3d0739f78a5292ea,
                                           0x6bfb5fb11f8d5d08,
                                           0x56033046fc7b6bab};

/// e^x. Error: 2^-28.0 and 2^-57.6.
constexpr Terms<7, 12> exp_fit = {
    {0x1p+0F, 0x1p+0F, 0x1.fffff8p-2F, 0x1.55548ep-3F, 0x1.555b96p-5F, 0x1.123bf8p-7F, 0x1.6854bcp-10F},
    {0x1p+0, 0x1p+0, 0x1.000000000000cp-1, 0x1.5555555555512p-3, 0x1.555555554fe39p-5, 0x1.1111111121e23p-7,
     0x1.6c16c185fa065p-10, 0x1.a01a0149668a7p-13, 0x1.a01995dacb40ep-16, 0x1.71dee0eabee82p-19,
     0x1.28b0df0d23505p-22, 0x1.adeab9982d09dp-26}};

/// e^x. Error: 2^-57.8.
constexpr Terms<0, 13> wider_exp_fit = {
    {},
    {0x1p+0, 0x1p+0, 0x1.0000000000003p-1, 0x1.55555555555e6p-3, 0x1.55555555549d3p-5, 0x1.11111110f404bp-7,
     0x1.6c16c16ddfb34p-10, 0x1.a01a02222e2c6p-13, 0x1.a019fdd0ea0bfp-16, 0x1.71dd32661e011p-19,
     0x1.27e8850c37f2cp-22, 0x1.b055895b94d3bp-26, 0x1.1cf26103a7f63p-29}};

/// 2^x. Error: 2^-28.3 and 2^-57.3.
constexpr Terms<7, 12> exp2_fit = {
    {0x1p+0F, 0x1.62e43p-1F, 0x1.ebfbdcp-3F, 0x1.c6af74p-5F, 0x1.3b2d74p-7F, 0x1.5f0ca8p-10F,
     0x1.41e36cp-13F},
    {0x1p+0, 0x1.62e42fefa39efp-1, 0x1.ebfbdff82c5a5p-3, 0x1.c6b08d704a125p-5, 0x1.3b2ab6fb9ffaep-7,
     0x1.5d87fe78a04e3p-10, 0x1.4309130f15135p-13, 0x1.ffcbfc5d7bbeap-17, 0x1.62bfc71a62ee1p-20,
     0x1.b525364bc6d68p-24, 0x1.e61c183d71d87p-28, 0x1.e9552cc581d6p-32}};

/// 10^x. Error: 2^-28.4 and 2^-57.2.
constexpr Terms<7, 12> exp10_fit = {
    {0x1p+0F, 0x1.26bb1cp+1F, 0x1.53524ap+1F, 0x1.046f98p+1F, 0x1.2bd9bp+0F, 0x1.156d9ap-1F, 0x1.a6b61ap-3F},
    {0x1p+0, 0x1.26bb1bbb55516p+1, 0x1.53524c73cea78p+1, 0x1.0470591de2b46p+1, 0x1.2bd7609fd4d12p+0,
     0x1.1429ffd22029dp-1, 0x1.a7ed70a2863c6p-3, 0x1.16e4dee9e955p-4, 0x1.41165d3e15bfap-6,
     0x1.4899e34130efcp-8, 0x1.2f75cf916f97bp-10, 0x1.f767539aa7a3bp-13}};

/// expm1(x) / x. Error: 2^-26.0 and 2^-55.0.
constexpr Terms<6, 11> expm1_fit = {
    {0x1p+0F, 0x1p-1F, 0x1.5554aep-3F, 0x1.55557ap-5F, 0x1.12296cp-7F, 0x1.6ca0d6p-10F},
    {0x1p+0, 0x1p-1, 0x1.5555555555529p-3, 0x1.55555555539eep-5, 0x1.111111111e5afp-7, 0x1.6c16c17a5b6p-10,
     0x1.a01a0152c6d5ep-13, 0x1.a019b2742f2ffp-16, 0x1.71dedd9b39725p-19, 0x1.289892600990cp-22,
     0x1.add914529d04ap-26}};

/// sinh(x) / x, in x^2. Error: 2^-25.3 and 2^-53.2.
constexpr Terms<4, 7> sinh_fit = {{0x1p+0F, 0x1.555598p-3F, 0x1.10f768p-7F, 0x1.ab3fdp-13F},
                                  {0x1p+0, 0x1.5555555555474p-3, 0x1.1111111122386p-7, 0x1.a01a018436d6bp-13,
                                   0x1.71de4f2cfd53cp-19, 0x1.ae549a208c504p-26, 0x1.66f9ccdfe587dp-33}};

/// tanh(x) / x, in x^2. Error: 2^-28.3.
constexpr Terms<6, 0> tanh_fit = {
    {0x1p+0F, -0x1.55553cp-2F, 0x1.11096p-3F, -0x1.b88f6cp-5F, 0x1.547d4cp-6F, -0x1.8153d2p-8F}, {}};

/// log1p(x) / x. Error: 2^-24.8.
constexpr Terms<9, 0> log1p_fit = {{0x1p+0F, -0x1p-1F, 0x1.555708p-2F, -0x1.000294p-2F, 0x1.98c91p-3F,
                                    -0x1.53b4b8p-3F, 0x1.324476p-3F, -0x1.22ee24p-3F, 0x1.5c773ep-4F},
                                   {}};

/// log2(1 + x) / x. Error: 2^-24.9.
constexpr Terms<9, 0> log2_fit = {
    {0x1.715476p+0F, -0x1.715474p-1F, 0x1.ec737ep-2F, -0x1.7159b2p-2F, 0x1.26d806p-2F, -0x1.e9d31p-3F,
     0x1.ba14a8p-3F, -0x1.a57e2ep-3F, 0x1.fa0c0cp-4F},
    {}};

/// log10(1 + x) / x. Error: 2^-24.4.
constexpr Terms<9, 0> log10_fit = {
    {0x1.bcb7bp-2F, -0x1.bcb7bp-3F, 0x1.287cd2p-3F, -0x1.bcbdbp-4F, 0x1.62ea54p-4F, -0x1.26e22cp-4F,
     0x1.0b0848p-4F, -0x1.fc40e2p-5F, 0x1.2d4ec2p-5F},
    {}};

/// 2 atanh(x) / x, in x^2. Error: 2^-59.4.
constexpr Terms<0, 8> atanh_fit = {
    {},
    {0x1p+1, 0x1.5555555555595p-1, 0x1.999999997f1d5p-2, 0x1.249249428abe7p-2, 0x1.c71c5192951f9p-3,
     0x1.746656aa23a9dp-3, 0x1.399f5c305cb4p-3, 0x1.2f1d3c6de30f7p-3}};

/// (2 atanh(x) - 2 x - 2 x^3 / 3) / x^5, in x^2. Error: 2^-21.3 and 2^-50.3.
constexpr Terms<3, 7> atanh_tail_fit = {
    {0x1.9999a4p-2F, 0x1.2479fep-2F, 0x1.d814aep-3F},
    {0x1.999999999999fp-2, 0x1.249249248e2d6p-2, 0x1.c71c71d846ed5p-3, 0x1.745d09be2e401p-3,
     0x1.3b18c5a5efa8fp-3, 0x1.1017282f4f63ap-3, 0x1.088a4fd53833dp-3}};

/// x^(-2/3), around 1. Error: 2^-16.8 and 2^-21.1.
constexpr Terms<4, 5> cbrt_fit = {{0x1.fffee8p-1F, -0x1.5554f8p-1F, 0x1.1f461ap-1F, -0x1.fe64bap-2F},
                                  {0x1.ffffffb0c9366p-1, -0x1.5552c492e9815p-1, 0x1.1c7027975c147p-1,
                                   -0x1.00255ea8a01c3p-1, 0x1.d544c8293fe81p-2}};

/// sin(x) / x, in x^2. Error: 2^-27.8 and 2^-57.6.
constexpr Terms<4, 7> sin_fit = {{0x1p+0F, -0x1.555544p-3F, 0x1.1106c8p-7F, -0x1.991dp-13F},
                                 {0x1p+0, -0x1.5555555555546p-3, 0x1.111111110f447p-7, -0x1.a01a019b8ed89p-13,
                                  0x1.71de35081f749p-19, -0x1.ae5e0fb2b27a9p-26, 0x1.5d7a113e6e624p-33}};

/// cos(x), in x^2. Error: 2^-32.5 and 2^-63.7.
constexpr Terms<5, 8> cos_fit = {
    {0x1p+0F, -0x1p-1F, 0x1.555548p-5F, -0x1.6c0b14p-10F, 0x1.99a04ep-16F},
    {0x1p+0, -0x1p-1, 0x1.5555555555549p-5, -0x1.6c16c16c14becp-10, 0x1.a01a019c29aa2p-16,
     -0x1.27e4f7a955494p-22, 0x1.1ee9ab2698b5fp-29, -0x1.8f8d75972b4cbp-37}};

/// tan(x) / x, in x^2. Error: 2^-25.4.
constexpr Terms<7, 0> tan_fit = {
    {0x1p+0F, 0x1.5554dp-2F, 0x1.1130c6p-3F, 0x1.b5241p-5F, 0x1.933a56p-6F, 0x1.71e9aap-9F, 0x1.39733ep-7F},
    {}};

/// sin(pi x) / x, in x^2. Error: 2^-25.1 and 2^-54.5.
constexpr Terms<4, 7> sinpi_fit = {
    {0x1.921fb6p+1F, -0x1.4abbeep+2F, 0x1.466be2p+1F, -0x1.2f7b22p-1F},
    {0x1.921fb54442d18p+1, -0x1.4abbce625be08p+2, 0x1.466bc67754e55p+1, -0x1.32d2ccdfcbb93p-1,
     0x1.50782d421fcd7p-4, -0x1.e2fe5d0a1765bp-8, 0x1.e34f3ec89f8ecp-12}};

/// cos(pi x), in x^2. Error: 2^-30.9 and 2^-53.8.
constexpr Terms<5, 7> cospi_fit = {
    {0x1p+0F, -0x1.3bd3ccp+2F, 0x1.03c1b6p+2F, -0x1.55b682p+0F, 0x1.d61d16p-3F},
    {0x1p+0, -0x1.3bd3cc9be459bp+2, 0x1.03c1f081b0c99p+2, -0x1.55d3c7dc254c1p+0, 0x1.e1f4fb6e335d1p-3,
     -0x1.a6c9c1125feafp-6, 0x1.f3da01004cccap-10}};

/// asin(x) / x, in x^2. Error: 2^-27.6 and 2^-55.9.
constexpr Terms<6, 13> asin_fit = {
    {0x1p+0F, 0x1.5555c8p-3F, 0x1.330246p-4F, 0x1.747212p-5F, 0x1.8caeccp-6F, 0x1.58f464p-5F},
    {0x1p+0, 0x1.5555555555399p-3, 0x1.333333336d0c6p-4, 0x1.6db6db438bf13p-5, 0x1.f1c72bdb389efp-6,
     0x1.6e89fd4d25992p-6, 0x1.1c6b575846254p-6, 0x1.c708768fe77b8p-7, 0x1.8e7ce7e8592a1p-7,
     0x1.ae2940cf0e775p-8, 0x1.3e5cdfa11b911p-6, -0x1.075a972b75cdbp-6, 0x1.04975da633dadp-5}};

/// atan(x) / x, in x^2. Error: 2^-25.6 and 2^-54.7.
constexpr Terms<9, 20> atan_fit = {{0x1p+0F, -0x1.5554cap-2F, 0x1.99759cp-3F, -0x1.22ef6ap-3F, 0x1.b40856p-4F,
                                    -0x1.338894p-4F, 0x1.5dbd16p-5F, -0x1.06f57p-6F, 0x1.747002p-9F},
                                   {0x1p+0,
                                    -0x1.555555555541ap-2,
                                    0x1.9999999980c54p-3,
                                    -0x1.2492491f00d41p-3,
                                    0x1.c71c707e39b1p-4,
                                    -0x1.745d00489973p-4,
                                    0x1.3b129f8d1b77dp-4,
                                    -0x1.1108135e4f4bap-4,
                                    0x1.e17286d4858b4p-5,
                                    -0x1.ad1d3c1fc2fa7p-5,
                                    0x1.7ea4ecf30aeafp-5,
                                    -0x1.4eb75c7f4356bp-5,
                                    0x1.16206976c63a2p-5,
                                    -0x1.a499f37704c85p-6,
                                    0x1.1397ddd4e2e57p-6,
                                    -0x1.2911544b79157p-7,
                                    0x1.f0e76165c298fp-9,
                                    -0x1.2acebc601b6b3p-10,
                                    0x1.c824be7b38c74p-13,
                                    -0x1.4a2b89c91b252p-16}};

/// erf(x) / x - 1, in x^2. Error: 2^-24.4.
constexpr Terms<6, 0> erf_fit = {
    {0x1.06eba2p-3F, -0x1.81267cp-2F, 0x1.ce0a6ap-4F, -0x1.b5b168p-6F, 0x1.4289b2p-8F, -0x1.281aacp-11F}, {}};

/// log2(erfc(x)). Error: 2^-25.0.
constexpr Terms<6, 0> log2_erfc_fit = {
    {-0x1.0d9362p-8F, -0x1.9c76d6p+0F, -0x1.e41f78p-1F, -0x1.03ff4cp-3F, 0x1.582ebp-6F, -0x1.a827b2p-10F},
    {}};

/// log(erfc(x)) / x. Error: 2^-52.4.
constexpr Terms<0, 23> log_erfc_fit = {
    {}, {-0x1.20dd750429b6cp+0,  -0x1.45f306dc9ca72p-1,  -0x1.a4f4e2a17ee8bp-4,  0x1.39668581742b9p-6,
         0x1.b6b6fcc4cdd04p-13,  -0x1.bca6e57b64a34p-10, 0x1.35696b698fc08p-11,  -0x1.b3f7e9ab65bf9p-16,
         -0x1.0d58eb5240732p-14, 0x1.e9cc8a1b1c43ep-16,  -0x1.5fa943f7196a6p-19, -0x1.f75078b830efbp-19,
         0x1.5aa33aef65ddp-19,   -0x1.ff9a1292f4849p-21, 0x1.e2ddff12d0f09p-23,  -0x1.ee92d5aad48adp-26,
         -0x1.7900b76f71b59p-30, 0x1.b85d4a05f5376p-30,  -0x1.b5b797846b544p-32, 0x1.fd284cf946a33p-35,
         -0x1.74777639e542p-38,  0x1.3fad99cf66bep-42,   -0x1.ee3c532b566c8p-48}};

/// erfc(x) e^(x^2) (x + 3), in x / (x + 3), around 0.375. Error: 2^-27.5 and 2^-53.5.
constexpr Terms<10, 22> erfc_fit = {
    {0x1.564b6ep+0F, -0x1.3ea4dep+1F, 0x1.be7128p+1F, -0x1.c8a5eap+1F, 0x1.33841p+1F, -0x1.531a32p-1F,
     -0x1.cd659p-2F, 0x1.b34be8p-2F, 0x1.0945b8p-4F, -0x1.5abdc4p-3F},
    {0x1.564b6de37ff65p+0, -0x1.3ea4de26dc901p+1, 0x1.be712a5aac7ddp+1,  -0x1.c8a5bce88fd91p+1,
     0x1.33845f7bc208ap+1, -0x1.533bc3e1601aep-1, -0x1.cdd6fa2928522p-2, 0x1.b7f13a04bcb48p-2,
     0x1.1d9526a283042p-4, -0x1.a1bdab6072e2p-3,  -0x1.472d1bbcfebfcp-6, 0x1.a5938a0d4d2ddp-4,
     0x1.5acded89560a7p-6, -0x1.b7163e437494fp-5, -0x1.a14088def354ap-6, 0x1.92d10a1ef6348p-6,
     0x1.aaeed0a3f6148p-6, -0x1.c4cb0bd955ba3p-8, -0x1.87c516b5aea9ep-6, 0x1.1231bef30a689p-9,
     0x1.11d5cae4327e8p-6, -0x1.da17cff2f7941p-8}};

/// erfinv(x) / x, in w = -log2(1 - x^2), around 4. Error: 2^-24.4 and 2^-52.6.
constexpr Terms<10, 21> erfinv_fit = {
    {0x1.917c84p+0F, 0x1.5a847ep-3F, -0x1.418b9ep-9F, -0x1.641632p-12F, 0x1.93418ep-15F, -0x1.a6378cp-20F,
     -0x1.34e0bep-22F, 0x1.3bb9eap-25F, 0x1.7b04dcp-32F, -0x1.29bc1ep-32F},
    {0x1.917c82d51b45dp+0,   0x1.5a847fddf7c05p-3,   -0x1.4186f254d01d2p-9,  -0x1.64185c64f77d8p-12,
     0x1.92b872b91d6d3p-15,  -0x1.a6294cce5262bp-20, -0x1.28d3e397b6b92p-22, 0x1.3dd54d3e169c4p-25,
     -0x1.215d4338d093fp-31, -0x1.4633fd48d8041p-32, 0x1.f90370955d25ap-36,  0x1.08b1942187e4p-41,
     -0x1.59d0b8e8de581p-42, 0x1.6a192b5fea4cap-46,  0x1.7d5259439a0d2p-50,  -0x1.5a210bb544402p-52,
     0x1.7e1bd30e4b72ep-57,  0x1.4685ddeb964a5p-59,  -0x1.0fecc3106909ap-62, -0x1.15848e1b38d8ep-67,
     0x1.d35135fc6adap-70}};

/// the same in sqrt(w), around 3.75. Error: 2^-24.1 and 2^-52.9.
constexpr Terms<9, 20> erfinv_tail_fit = {
    {0x1.7a4a32p+1F, 0x1.abd5cep-1F, 0x1.42268ep-8F, -0x1.931572p-9F, 0x1.e493fap-10F, -0x1.143e6cp-10F,
     0x1.b22774p-12F, -0x1.34ca52p-15F, -0x1.c2bfb4p-16F},
    {0x1.7a4a3101fca1ep+1,   0x1.abd5e45d7446dp-1,   0x1.4246bb9f9cc4ep-8,   -0x1.94558700fcc67p-9,
     0x1.e28db057a38e9p-10,  -0x1.0a8dac13fac6fp-10, 0x1.ba9106bcedff2p-12,  -0x1.7bb99daafcd8fp-14,
     -0x1.68c2d2ed29375p-16, 0x1.bc617ea987e3bp-16,  -0x1.3c4d515291348p-17, 0x1.ff8b5783d1425p-23,
     0x1.5a64b11b66654p-20,  -0x1.39b225a22a078p-21, 0x1.2170644712a62p-24,  0x1.bcd05aead934ep-25,
     -0x1.0631b7cd3c552p-25, 0x1.2a627c1a5ec97p-28,  0x1.426a71e846565p-29,  -0x1.da064185bf04bp-31}};

/// the same in sqrt(w), around 6. Error: 2^-54.1.
constexpr Terms<0, 18> erfinv_end_fit = {
    {},
    {0x1.361786c2d80efp+2, 0x1.aea8c5a1a33dfp-1, -0x1.8a80b60f0d1a8p-14, -0x1.05f5ca2e4752bp-13,
     0x1.3425343d874abp-15, -0x1.09e0289e3002bp-17, 0x1.9786a1db2f765p-20, -0x1.2a326f923f202p-22,
     0x1.cbcbcf42262bap-25, -0x1.c723d336dc433p-27, 0x1.48fe1a6fa0f21p-28, -0x1.1f981e2493d8bp-29,
     0x1.dedc02dfc3035p-31, -0x1.685bc4e5de077p-32, 0x1.01a42c70b442dp-33, -0x1.f7c44a4702e5fp-36,
     -0x1.973926aa32d49p-40, 0x1.1cf9c60a5d595p-39}};

/// 1 / gamma(1 + x). Error: 2^-24.3 and 2^-56.3.
constexpr Terms<8, 15> gamma_fit = {
    {0x1p+0F, 0x1.2788cap-1F, -0x1.4fcfbp-1F, -0x1.580c16p-5F, 0x1.553bbap-3F, -0x1.59e62ep-5F,
     -0x1.4d2308p-7F, 0x1.d85114p-8F},
    {0x1p+0, 0x1.2788cfc6fb61cp-1, -0x1.4fcf4026afa2cp-1, -0x1.5815e8fa28a91p-5, 0x1.5512320b43a92p-3,
     -0x1.59af103bef878p-5, -0x1.3b4af283947fap-7, 0x1.d919c4ffe227cp-8, -0x1.317113616d9e5p-10,
     -0x1.c364cdb3deab8p-13, 0x1.0c8aa69625ea4p-13, -0x1.51d6947fdbac3p-16, -0x1.502652ef0e7b4p-20,
     0x1.3186d3910901cp-20, -0x1.af76f7b058cd3p-23}};

/// gamma(x) e^x / x^(x - 1/2), in 1 / x. Error: 2^-27.7 and 2^-53.1.
constexpr Terms<4, 7> stirling_fit = {
    {0x1.40d932p+1F, 0x1.abcc92p-3F, 0x1.1cd66p-7F, -0x1.b8324cp-8F},
    {0x1.40d931ff62705p+1, 0x1.abcc42a9dac07p-3, 0x1.1d32d6f79da26p-7, -0x1.b8790eb49eafap-8,
     -0x1.2dcf99663f4a4p-11, 0x1.037ddf1dcda9ap-9, -0x1.e17a39090708bp-15}};

/// 1 / gamma(1 + x). Error: 2^-24.6 and 2^-57.1.
constexpr Terms<7, 14> lgamma_0_fit = {
    {0x1p+0F, 0x1.278852p-1F, -0x1.4fc136p-1F, -0x1.607fd6p-5F, 0x1.5e7754p-3F, -0x1.b0bd3ap-5F,
     0x1.a3da0ap-9F},
    {0x1p+0, 0x1.2788cfc6fb603p-1, -0x1.4fcf4026af076p-1, -0x1.5815e8fba97c1p-5, 0x1.55123212d6291p-3,
     -0x1.59af11a2dfe1ep-5, -0x1.3b4ac7d34811bp-7, 0x1.d9180d33a35a6p-8, -0x1.31586a9586fd7p-10,
     -0x1.c557f35f40e56p-13, 0x1.100360f58f1b7p-13, -0x1.740eedec87894p-16, 0x1.c4d7116ddc6cbp-22,
     0x1.4005cda60016fp-22}};

/// lgamma(x) / (x - 1), around 1. Error: 2^-22.7 and 2^-52.9.
constexpr Terms<9, 21> lgamma_1_fit = {
    {-0x1.2788cep-1F, 0x1.a51a9p-1F, -0x1.9a5088p-2F, 0x1.14fbep-2F, -0x1.a7718p-3F, 0x1.5d9a72p-3F,
     -0x1.3cd158p-3F, 0x1.0d7138p-3F, -0x1.fd4accp-5F},
    {-0x1.2788cfc6fb619p-1, 0x1.a51a6625307bbp-1, -0x1.9a4d55beab006p-2, 0x1.151322ac82c24p-2,
     -0x1.a8b9c17b17f02p-3, 0x1.5b40cb0b08eb9p-3, -0x1.2703a1a9a83ap-3,  0x1.010b37a368099p-3,
     -0x1.c80686d0703c1p-4, 0x1.9a01c1b252f9ap-4, -0x1.74898e1399862p-4, 0x1.5569b1fed4751p-4,
     -0x1.3b49778c0f284p-4, 0x1.24e85721fc85ap-4, -0x1.0fad68555f45ap-4, 0x1.f6472e6e6bc1fp-5,
     -0x1.e6851223bb459p-5, 0x1.015ef5c8882c4p-4, -0x1.f78a6310a8139p-5, 0x1.4fd257e472c6cp-5,
     -0x1.9dffb419df1afp-7}};

/// lgamma(x) / (x - 2), around 2. Error: 2^-24.0 and 2^-52.9.
constexpr Terms<9, 20> lgamma_2_fit = {
    {0x1.b0ee62p-2F, 0x1.4a34d4p-2F, -0x1.13e128p-4F, 0x1.5125f6p-6F, -0x1.e32312p-8F, 0x1.7caf26p-9F,
     -0x1.49d394p-10F, 0x1.106eb6p-11F, -0x1.01152cp-13F},
    {0x1.b0ee6072093cfp-2,   0x1.4a34cc4a60fa4p-2,  -0x1.13e001a5579a8p-4,  0x1.51322ac7d9a92p-6,
     -0x1.e404fc20bd628p-8,  0x1.7add6eab2cbdep-9,  -0x1.38ac5c782cf4dp-10, 0x1.0b36b0a13905ep-11,
     -0x1.d3fd31bc2b455p-13, 0x1.a1273257f919fp-14, -0x1.78e09ea08c6c5p-15, 0x1.581cfc08a5a19p-16,
     -0x1.3cadfc2290f43p-17, 0x1.24a4784879525p-18, -0x1.109f609337ebp-19,  0x1.06e2d67db61c5p-20,
     -0x1.04ff464d8225cp-21, 0x1.ce48a988df1b9p-23, -0x1.1b83711941112p-24, 0x1.4a989f2ec7fd9p-27}};

/// x times what Stirling's formula leaves of lgamma(x), in 1 / x^2. Error: 2^-25.6 and 2^-52.4.
constexpr Terms<3, 10> lgamma_far_fit = {
    {0x1.55555p-4F, -0x1.6ba6c6p-9F, 0x1.73bf72p-11F},
    {0x1.5555555555549p-4, -0x1.6c16c16b6579ap-9, 0x1.a019fe4586125p-11, -0x1.3811e8c325d11p-11,
     0x1.b8ed434b3c282p-11, -0x1.ef52f0380bf03p-10, 0x1.780c40844e859p-8, -0x1.2fb49b081a52ep-6,
     0x1.8106fd0455a57p-5, -0x1.f92e50ba6aa0bp-5}};

/// J0(x), in x^2. Error: 2^-29.3 and 2^-53.8.
constexpr Terms<6, 9> j0_0_fit = {
    {0x1p+0F, -0x1.fffffep-3F, 0x1.ffff9ap-7F, -0x1.c70eb4p-12F, 0x1.c574f8p-18F, -0x1.0baebep-24F},
    {0x1p+0, -0x1.fffffffffffc7p-3, 0x1.fffffffffe385p-7, -0x1.c71c71c67fc8p-12, 0x1.c71c7192da115p-18,
     -0x1.23455ddfca175p-24, 0x1.02e645eedb54ap-31, -0x1.51a42dd0ad90bp-39, 0x1.3ffaf95bca54ap-47}};

/// the regular part of Y0(x), in x^2. Error: 2^-29.4 and 2^-56.9.
constexpr Terms<5, 8> y0_0_fit = {
    {-0x1.2e4d6ap-4F, 0x1.6bbcb6p-3F, -0x1.075b28p-6F, 0x1.1a54a6p-11F, -0x1.37df36p-17F},
    {-0x1.2e4d699cbd01ep-4, 0x1.6bbcb4103427bp-3, -0x1.075b1bbf40ecbp-6, 0x1.1a6206b783c56p-11,
     -0x1.3e99791812231p-17, 0x1.bce4808adb6a1p-24, -0x1.a6db4c12741b1p-31, 0x1.1e55e68d13455p-38}};

/// J0(x), around 3. Error: 2^-26.5 and 2^-56.6.
constexpr Terms<9, 15> j0_2_fit = {
    {-0x1.0a4b1p-2F, -0x1.5b3246p-2F, 0x1.7e068ep-3F, 0x1.e367e2p-6F, -0x1.ba774ap-7F, -0x1.01c48ep-10F,
     0x1.9f35b4p-12F, 0x1.2113eap-16F, -0x1.b28fc4p-18F},
    {-0x1.0a4b0f4642392p-2, -0x1.5b324589238cfp-2, 0x1.7e067bc94e137p-3, 0x1.e367eaf0f2575p-6,
     -0x1.ba7379276cc4ep-7, -0x1.01d105d5c80e9p-10, 0x1.9ea7be83414cfp-12, 0x1.2731596526f7ap-16,
     -0x1.a96b88863d2f5p-18, -0x1.a6b8777626b65p-23, 0x1.14445a0c5308bp-24, 0x1.9e4c95515fc3ap-30,
     -0x1.efa61abc63f97p-32, -0x1.22b30c4e8bc6fp-37, 0x1.41f8cbf8fccdfp-39}};

/// J0(x), around 6. Error: 2^-27.2 and 2^-54.1.
constexpr Terms<11, 18> j0_4_fit = {
    {0x1.34858p-3F, 0x1.1b5302p-2F, -0x1.92f67ep-4F, -0x1.427f5ep-5F, 0x1.2ff7d8p-7F, 0x1.96a0ep-10F,
     -0x1.40cacp-12F, -0x1.f6172p-16F, 0x1.5d787cp-18F, 0x1.5a12p-22F, -0x1.b2afb8p-25F},
    {0x1.3485802986391p-3, 0x1.1b530367f4bbep-2, -0x1.92f6814c2d1a2p-4, -0x1.427fa0b72ebd3p-5,
     0x1.2ff8250ad51e6p-7, 0x1.96ad62dbc07f7p-10, -0x1.40d55dec0b80ep-12, -0x1.f7f41b782e0fdp-16,
     0x1.5eca546d91341p-18, 0x1.78f324d9b8dc5p-22, -0x1.d96b2f0d8d894p-25, -0x1.7b768cc0cef61p-29,
     0x1.b37a2902ebeb2p-32, 0x1.1339310f4c4d6p-36, -0x1.22bd2c03f2c16p-39, -0x1.2d353f71ca8b6p-44,
     0x1.18063a4ed1162p-47, 0x1.ea8ca589e42ddp-53}};

/// Y0(x), around 1.5. Error: 2^-25.3 and 2^-54.6.
constexpr Terms<9, 20> y0_1_fit = {
    {0x1.87a0bp-2F, 0x1.a63426p-2F, -0x1.508c26p-2F, 0x1.1db386p-5F, -0x1.a90c44p-7F, 0x1.04414ep-6F,
     -0x1.29507ep-7F, 0x1.9dd114p-8F, -0x1.fe0a66p-9F},
    {0x1.87a0b0d068368p-2,   0x1.a6343b92d8b0bp-2,  -0x1.508c6c43d1c18p-2,  0x1.1d909457a7086p-5,
     -0x1.a84071e17ef81p-7,  0x1.0811e2df0741ap-6,  -0x1.30a71c8d6e965p-7,  0x1.507e502d020f9p-8,
     -0x1.8bf6b5deb0fdfp-9,  0x1.d9299e3f13198p-10, -0x1.1d15aa30b6a1bp-10, 0x1.5a9080a5a13fp-11,
     -0x1.a7e858898ad2cp-12, 0x1.0528aece875e9p-12, -0x1.4a74961b219ebp-13, 0x1.9da69e5775c3fp-14,
     -0x1.a9d6a1508cf62p-15, 0x1.035b552b7b3dap-15, -0x1.509937dd2fe2dp-15, 0x1.b6dc81b345969p-16}};

/// Y0(x), around 3. Error: 2^-25.7 and 2^-54.6.
constexpr Terms<9, 20> y0_2_fit = {
    {0x1.81e4f8p-2F, -0x1.4c777cp-2F, -0x1.13126ep-3F, 0x1.0226acp-4F, 0x1.23f06p-8F, -0x1.141adcp-9F,
     -0x1.134f5p-12F, 0x1.99b014p-14F, -0x1.96c676p-17F},
    {0x1.81e4f8120242ap-2,   -0x1.4c7773d150464p-2, -0x1.13127c2192361p-3,  0x1.0224f7ebcb726p-4,
     0x1.240000578a47p-8,    -0x1.135aa20cf0ca5p-9, -0x1.161ce7a6e076fp-12, 0x1.7b51c54f994bbp-14,
     -0x1.3291c0ef96852p-17, 0x1.678fe9311b162p-19, -0x1.166a541e91ab5p-20, 0x1.550fe9a24bcfep-22,
     -0x1.9b93f041f459fp-24, 0x1.fd60ea85171bcp-26, -0x1.43d7a11875ac9p-27, 0x1.967e9206d7713p-29,
     -0x1.a2d03873ea0b8p-31, 0x1.ff1e5d465e5e1p-33, -0x1.4cf2c27a00c8ap-33, 0x1.b29975d0e7d06p-35}};

/// Y0(x), around 6. Error: 2^-26.4 and 2^-54.2.
constexpr Terms<11, 20> y0_4_fit = {
    {-0x1.271c82p-2F, 0x1.666bccp-3F, 0x1.093e3p-3F, -0x1.23403ap-5F, -0x1.1fade6p-7F, 0x1.e9d908p-10F,
     0x1.e38462p-13F, -0x1.63b83ap-15F, -0x1.cfb53ap-19F, 0x1.182feap-21F, 0x1.f013c4p-26F},
    {-0x1.271c81da53e76p-2,  0x1.666bd2c9daf3cp-3,  0x1.093e304981a47p-3,  -0x1.2340be04f1cd6p-5,
     -0x1.1fae10370d689p-7,  0x1.e9effcc1030fbp-10, 0x1.e3918f7712e47p-13, -0x1.655d431822befp-15,
     -0x1.d15f01e448d9dp-19, 0x1.32df9ba3dc77cp-21, 0x1.101a339449807p-25, -0x1.45e50939fff53p-28,
     -0x1.04b85d3a9906ap-32, 0x1.22965743b73aep-35, 0x1.2589ed210b93cp-41, -0x1.c0e4c14df32d3p-45,
     -0x1.0c3b00a14728cp-46, 0x1.35d958e2c1032p-49, -0x1.3a74a787529cp-51, 0x1.9dc532cbd933dp-54}};

/// |J0(x) + i Y0(x)| sqrt(x), in 1 / x^2. Error: 2^-24.2 and 2^-53.6.
constexpr Terms<3, 12> modulus0_fit = {
    {0x1.988452p-1F, -0x1.98222ep-5F, 0x1.2f4952p-4F},
    {0x1.9884533d4365p-1, -0x1.9884533d2fd71p-5, 0x1.524d948f9c602p-4, -0x1.bb85c2a14f763p-2,
     0x1.2a99cddb0eec6p+2, -0x1.53adf9ee10986p+6, 0x1.1c5f731c25ee1p+11, -0x1.28c307a427517p+16,
     0x1.38e3d79e2871p+21, -0x1.0e8a80e81225bp+26, 0x1.37ff15e759847p+30, -0x1.57d5bbe800dfbp+33}};

/// x times the shift of its phase, in 1 / x^2. Error: 2^-22.8 and 2^-52.5.
constexpr Terms<3, 12> phase0_fit = {
    {-0x1.ffffdap-4F, 0x1.09f9aep-4F, -0x1.6dd25cp-3F},
    {-0x1.ffffffffffff4p-4, 0x1.0aaaaaaa73766p-4, -0x1.ad3331da67b76p-3, 0x1.a35773026487ap+0,
     -0x1.7777167b9256ep+4, 0x1.0a147ee34bc18p+9, -0x1.080abf2f2ede3p+14, 0x1.3742f994bb645p+19,
     -0x1.63aab7a0335a8p+24, 0x1.440628f904c72p+29, -0x1.83229debc093p+33, 0x1.b5a18c570052bp+36}};

/// I0(x), in x^2. Error: 2^-26.2 and 2^-53.9.
constexpr Terms<10, 15> i0_0_fit = {
    {0x1p+0F, 0x1.000002p-2F, 0x1.ffffacp-7F, 0x1.c7202ep-12F, 0x1.c6f72ep-18F, 0x1.240878p-24F,
     0x1.fcba34p-32F, 0x1.71e45ap-39F, 0x1.a72248p-48F, 0x1.0696a8p-54F},
    {0x1p+0, 0x1.fffffffffffefp-3, 0x1.0000000000124p-6, 0x1.c71c71c719328p-12, 0x1.c71c71c763cb1p-18,
     0x1.234567862e182p-24, 0x1.02e85c3f5ac0ap-31, 0x1.522a3f833fb0fp-39, 0x1.522a838d96242p-47,
     0x1.0b2eb5b85b2abp-55, 0x1.5624aad27518fp-64, 0x1.686f4f70d508bp-73, 0x1.4abcb81123621p-82,
     0x1.97bdea6ab86bep-92, 0x1.00b71f397ed03p-100}};

/// I0(x) sqrt(x) / e^x, in 1 / x, around 0.0625. Error: 2^-23.6 and 2^-52.2.
constexpr Terms<5, 22> i0_far_fit = {
    {0x1.9bd428p-2F, 0x1.b875bcp-5F, 0x1.1da78p-5F, 0x1.8412ep-5F, 0x1.ac34b2p-4F},
    {0x1.9bd428ad249a6p-2,   0x1.b87969bb93a74p-5,  0x1.1daa72b55c5e9p-5,   0x1.75e5ee7767fd8p-5,
     0x1.8e51448fb8e4fp-4,   0x1.3f49951279976p-2,  0x1.7d052890e1349p+0,   0x1.51d56c56608c2p+3,
     0x1.737904e95f0c9p+6,   0x1.02dafd6d6d5dbp+9,  -0x1.e88395036fa51p+12, -0x1.c9ce3e865502fp+17,
     -0x1.26cc9c7c183f5p+20, 0x1.f7d07782efad8p+24, 0x1.63612f63dd7p+28,    -0x1.ae049a24ae0f9p+31,
     -0x1.90f8e6c310651p+35, 0x1.2e7b57f4abc4bp+38, 0x1.09a062e1d9659p+42,  -0x1.31f8911248e3ap+44,
     -0x1.42f9269a5eab2p+47, 0x1.3bca9be6b892fp+49}};

/// J1(x) / x, in x^2. Error: 2^-26.3 and 2^-58.2.
constexpr Terms<5, 9> j1_0_fit = {
    {0x1p-1F, -0x1.ffffccp-5F, 0x1.554d7cp-9F, -0x1.c5a0aep-15F, 0x1.4f8fe8p-21F},
    {0x1p-1, -0x1.ffffffffffff5p-5, 0x1.5555555554fc1p-9, -0x1.c71c71c6de8dep-15, 0x1.6c16c157562d1p-21,
     -0x1.845c82594108p-28, 0x1.27e350c2ddcfap-35, -0x1.51bef7062cd11p-43, 0x1.1e070b0de471p-51}};

/// the regular part of Y1(x) / x, in x^2. Error: 2^-26.7 and 2^-54.7.
constexpr Terms<4, 7> y1_0_fit = {
    {-0x1.91866p-3F, 0x1.bd38ecp-5F, -0x1.8331dp-9F, 0x1.2435d2p-14F},
    {-0x1.91866143cbc89p-3, 0x1.bd3975c75b2d6p-5, -0x1.835b97892f446p-9, 0x1.2c7dbfe787c2p-14,
     -0x1.0a77fb950fe5ep-20, 0x1.32da830b298b3p-27, -0x1.e8b3ad52309bdp-35}};

/// J1(x), around 3. Error: 2^-25.4 and 2^-53.4.
constexpr Terms<8, 14> j1_2_fit = {
    {0x1.5b3244p-2F, -0x1.7e067ap-2F, -0x1.6a8d68p-4F, 0x1.ba72ccp-5F, 0x1.421e56p-8F, -0x1.36d878p-9F,
     -0x1.f592dap-14F, 0x1.9d3c4cp-15F},
    {0x1.5b324589238cep-2, -0x1.7e067bc94e12ap-2, -0x1.6a8df034b5b26p-4, 0x1.ba7379276c344p-5,
     0x1.4245474b2e79p-8, -0x1.36fdcee22ebcap-9, -0x1.024b2e31ce478p-13, 0x1.a96b884f1863ap-15,
     0x1.db8f7f5dc7624p-20, -0x1.595559973a24bp-21, -0x1.1cd2f4fb45f98p-26, 0x1.73b33fc2b8946p-28,
     0x1.d7c6cb8a348d3p-34, -0x1.18414bcc1ca5cp-35}};

/// J1(x), around 6. Error: 2^-25.9 and 2^-54.7.
constexpr Terms<11, 18> j1_4_fit = {
    {-0x1.1b5304p-2F, 0x1.92f67ap-3F, 0x1.e3bf7cp-4F, -0x1.2ff79ap-5F, -0x1.fc5986p-8F, 0x1.e1283cp-10F,
     0x1.b8febep-13F, -0x1.5d1a88p-15F, -0x1.a7f682p-19F, 0x1.0ccb88p-21F, 0x1.f078cp-26F},
    {-0x1.1b530367f4bbep-2, 0x1.92f6814c2d226p-3, 0x1.e3bf7112c61bep-4, -0x1.2ff8250ad6e6dp-5,
     -0x1.fc58bb92b08efp-8, 0x1.e1400ce2f03bbp-10, 0x1.b8f598091f111p-13, -0x1.5eca549dbcbfcp-15,
     -0x1.a811897196897p-19, 0x1.27e30855c87dbp-21, 0x1.04e18031542a7p-25, -0x1.469e69466428fp-28,
     -0x1.bf3cbb469d416p-33, 0x1.fd99ae60610d1p-36, 0x1.1a5d3ce264734p-40, -0x1.27cc36ba344fap-43,
     -0x1.0445e74171bb2p-48, 0x1.f981879e95984p-52}};

/// Y1(x), around 1.5. Error: 2^-25.2 and 2^-53.4.
constexpr Terms<10, 21> y1_1_fit = {
    {-0x1.a6343cp-2F, 0x1.508c6ep-1F, -0x1.ac55ap-4F, 0x1.a8362ap-5F, -0x1.4a8864p-4F, 0x1.c9ec92p-5F,
     -0x1.1c50cap-5F, 0x1.7aa074p-6F, -0x1.63385ap-6F, 0x1.e92068p-7F},
    {-0x1.a6343b92d8b0fp-2,  0x1.508c6c43d1a9dp-1,  -0x1.ac58de8377177p-4,  0x1.a84071e32d267p-5,
     -0x1.4a165b98b80dap-4,  0x1.c8faaa4e0bcd3p-5,  -0x1.266e8551c9b35p-5,  0x1.8bf6daf2989d7p-6,
     -0x1.0a279799a9c71p-6,  0x1.64559a7f66263p-7,  -0x1.dc7b11b6a68dep-8,  0x1.3e66d4821e5f3p-8,
     -0x1.a9432328b88dp-9,   0x1.1aeceb9e7c48bp-9,  -0x1.794d29782362ap-10, 0x1.05849b3664592p-10,
     -0x1.5f10270fb51bap-11, 0x1.5819fe394c502p-12, -0x1.bac4d709c5169p-13, 0x1.7078122f833fdp-12,
     -0x1.f883eeafa2657p-13}};

/// Y1(x), around 3. Error: 2^-26.2 and 2^-54.5.
constexpr Terms<10, 21> y1_2_fit = {
    {0x1.4c7774p-2F, 0x1.13127ep-2F, -0x1.83374cp-3F, -0x1.2401dep-6F, 0x1.5817dap-7F, 0x1.a1be9cp-10F,
     -0x1.4726eap-11F, 0x1.1f82a2p-14F, -0x1.203adcp-15F, 0x1.e45334p-17F},
    {0x1.4c7773d150462p-2,   0x1.13127c21922a6p-2,  -0x1.833773e1b0f4ap-3,  -0x1.24000057551dp-6,
     0x1.58314a8fb2224p-7,   0x1.a12b5b37f63fp-10,  -0x1.4be78c3b9c6bap-11, 0x1.3291e5a5f8073p-14,
     -0x1.948242dcfd523p-16, 0x1.5bff7c349780bp-17, -0x1.d4ea568a52ab8p-19, 0x1.352669dc6c29cp-20,
     -0x1.9ebe3e3bfd111p-22, 0x1.1531f13bc75fbp-23, -0x1.72a9aff446f9cp-25, 0x1.019339907b6a8p-26,
     -0x1.5a865ddef507cp-28, 0x1.537ee4dfdd6f5p-30, -0x1.b49dc8aaed386p-32, 0x1.6d4a86ca26137p-32,
     -0x1.f531e9c543d81p-34}};

/// Y1(x), around 6. Error: 2^-26.6 and 2^-55.5.
constexpr Terms<11, 21> y1_4_fit = {
    {-0x1.666bd2p-3F, -0x1.093e2ep-2F, 0x1.b4e112p-4F, 0x1.1fadbap-5F, -0x1.32355p-7F, -0x1.6a9e6ap-10F,
     0x1.389f3ap-12F, 0x1.cf48cp-16F, -0x1.575758p-18F, -0x1.32d69cp-22F, 0x1.901d9ap-25F},
    {-0x1.666bd2c9daf3ep-3,  -0x1.093e304981a8ap-2,  0x1.b4e11d076ac1fp-4,   0x1.1fae10370f645p-5,
     -0x1.3235fdf8a5becp-7,  -0x1.6aad2b9a7337dp-10, 0x1.38b19ab6c20bdp-12,  0x1.d15f027f85b5cp-16,
     -0x1.593b8fce4ac7dp-18, -0x1.5420ed1a1530bp-22, 0x1.c01b471090f3p-25,   0x1.87239b565c60ep-29,
     -0x1.d84f8e16db66ap-32, -0x1.06fa986ec42e7p-37, 0x1.b91f3040042d9p-41,  0x1.3b9d188bb8459p-42,
     -0x1.9202314fda34ap-45, 0x1.34001ac19097bp-48,  -0x1.95a595e3520a6p-51, 0x1.61cf4deb539aep-52,
     -0x1.e4e633549cc7fp-55}};

/// |J1(x) + i Y1(x)| sqrt(x), in 1 / x^2. Error: 2^-25.1 and 2^-53.9.
constexpr Terms<4, 12> modulus1_fit = {
    {0x1.988454p-1F, 0x1.325baap-3F, -0x1.36919cp-3F, 0x1.cc052p-2F},
    {0x1.9884533d43651p-1, 0x1.32633e6dedfabp-3, -0x1.3bf65831e29e3p-3, 0x1.48fa19e7221f2p-1,
     -0x1.8b2c479eea9a7p+2, 0x1.a6232c60a5795p+6, -0x1.54977e03db5e6p+11, 0x1.5c69c51863b52p+16,
     -0x1.6c39c1e6a9b1cp+21, 0x1.3a3b3583c5fb9p+26, -0x1.6aa4ffe0156dep+30, 0x1.906d4c7d8fd4dp+33}};

/// x times the shift of its phase, in 1 / x^2. Error: 2^-22.2 and 2^-52.3.
constexpr Terms<3, 12> phase1_fit = {
    {0x1.7ffff2p-2F, -0x1.4f7cd2p-3F, 0x1.4d1196p-2F},
    {0x1.7fffffffffffdp-2, -0x1.4fffffffe1e62p-3, 0x1.7bcccc0dab802p-2, -0x1.2f47f638f8b9ep+1,
     0x1.e9d4b99b5776ap+4, -0x1.47a429da27a97p+9, 0x1.3a1e5e8cbffa7p+14, -0x1.6b06da2ddb9f8p+19,
     0x1.9a730b2c562f4p+24, -0x1.73e1fac0837ap+29, 0x1.bb0453c61dbdp+33, -0x1.f3fbdc5bbf866p+36}};

/// I1(x) / x, in x^2. Error: 2^-27.6 and 2^-56.3.
constexpr Terms<10, 15> i1_0_fit = {
    {0x1p-1F, 0x1p-4F, 0x1.555546p-9F, 0x1.c71e0ep-15F, 0x1.6c068cp-21F, 0x1.85015ep-28F, 0x1.243314p-35F,
     0x1.6afdcap-43F, 0x1.99d642p-52F, 0x1.933a32p-59F},
    {0x1p-1, 0x1.ffffffffffffbp-5, 0x1.55555555555e7p-9, 0x1.c71c71c71b038p-15, 0x1.6c16c16c333aap-21,
     0x1.845c8a0a53a0fp-28, 0x1.27e4fb9d26a37p-35, 0x1.522a411466a85p-43, 0x1.2c97800567326p-51,
     0x1.ab7efbd13de8cp-60, 0x1.f19e700eaf022p-69, 0x1.e0e6d17ebc8f2p-78, 0x1.95883896b2c75p-87,
     0x1.da7cb11d0b287p-97, 0x1.0c97906190637p-105}};

/// I1(x) sqrt(x) / e^x, in 1 / x, around 0.0625. Error: 2^-23.6 and 2^-52.7.
constexpr Terms<5, 22> i1_far_fit = {
    {0x1.8ebe78p-2F, -0x1.3f785p-3F, -0x1.cba066p-5F, -0x1.048ep-4F, -0x1.0e0198p-3F},
    {0x1.8ebe783a8402fp-2,  -0x1.3f796198ee6p-3,    -0x1.cbc54df173389p-5,  -0x1.f89c230a1bcc9p-5,
     -0x1.ec8e1a0a9a46cp-4, -0x1.761371d91c13bp-2,  -0x1.ad83906e04a1p+0,   -0x1.727f5a6dfbc4p+3,
     -0x1.92d6c045b1abbp+6, -0x1.2102427d12353p+9,  0x1.e7fb959696819p+12,  0x1.dfd8a7f23a351p+17,
     0x1.4c22add386f2fp+20, -0x1.0044fa62ca107p+25, -0x1.7e3d4ff5f68f8p+28, 0x1.aabf6407d70ccp+31,
     0x1.aa8904984b7bcp+35, -0x1.272ca02b805e1p+38, -0x1.198a72bea3fd5p+42, 0x1.28a631a79e601p+44,
     0x1.560bc591de646p+47, -0x1.32bd1553beaadp+49}};

}  // namespace
}  // namespace kiln::math
